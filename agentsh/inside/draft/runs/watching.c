/* Reading a detached run's output, waiting for its end, and asking it to end. */
#include "inside/draft/runs/run_file.h"
#include "inside/draft/runs/run_packets.h"
#include "inside/draft/runs/run_verbs.h"
#include "lib/base/cleanup.h"
#include "lib/base/deadline.h"
#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/draft/run_protocol.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#define LOOK_MS 50
#define SKIP_NOTE "\n[agentdraft: earlier output is gone, as only the last 8M are kept]\n"

static int open_numbered(unsigned number)
{
    AUTO_CLOSE int home = open(WORKSPACE, O_PATH | O_CLOEXEC);
    return run_file_open(home, number);
}

static int open_run(const char *number, struct error *error)
{
    const int file = open_numbered((unsigned)strtoul(number, NULL, 10));

    if (file == -ENOENT)
        return fail(error, ENOENT, NO_SUCH_RUN);
    return file < 0 ? fail_with(error, file, "can't open the run's file in ~/" RUNS_FOLDER) : file;
}

/* Pauses, and tells whether agentdraft is still there. It never writes, so only its end wakes us. */
static bool is_still_wanted(int milliseconds)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, milliseconds) <= 0;
}

/* logs NUMBER follow|once */
int verb_logs(char *const words[], struct error *error)
{
    const bool follows = equal(words[1], "follow");
    uint64_t position = 0;
    char data[65536];

    AUTO_CLOSE int file = open_run(words[0], error);
    if (file < 0)
        return file;
    const uint64_t end = follows ? UINT64_MAX : run_heading_of(file).written;

    while (position < end) {
        const bool may_grow = follows && run_is_going(file);
        bool has_skipped = false;
        const ssize_t size = run_file_read(file, &position, data, sizeof(data), &has_skipped);
        if (size < 0)
            return fail_with(error, (int)size, "can't read the run's output");

        if (has_skipped)
            write_all(STDOUT_FILENO, SKIP_NOTE, strlen(SKIP_NOTE));
        if (write_all(STDOUT_FILENO, data, (size_t)size) < 0)
            break;
        if (!size && !(may_grow && is_still_wanted(LOOK_MS)))
            break;
    }
    return 0;
}

/* wait NUMBER: prints the exit status, or RUN_NONE. */
int verb_wait(char *const words[], struct error *error)
{
    AUTO_CLOSE int file = open_run(words[0], error);
    if (file == -ENOENT)
        return dprintf(STDOUT_FILENO, RUN_NONE "\n") < 0;
    if (file < 0)
        return file;

    while (run_is_going(file))
        if (!is_still_wanted(LOOK_MS))
            return 0;
    dprintf(STDOUT_FILENO, "%d\n", (int)run_heading_of(file).status);
    return 0;
}

static void signal_all_runs(int signal, int64_t patience_ms)
{
    const int64_t deadline = now_ms() + patience_ms;

    for (unsigned number = 1; number <= RUNS_MAX; number++) {
        AUTO_CLOSE int run = run_connect(number);
        if (run >= 0)
            packet_send(run, PACKET_SIGNAL, &(char){(char)signal}, 1);
    }
    for (unsigned number = 1; number <= RUNS_MAX; number++) {
        AUTO_CLOSE int file = open_numbered(number);
        while (file >= 0 && run_is_going(file) && now_ms() < deadline)
            poll(NULL, 0, LOOK_MS / 5);
    }
}

/* end: gives the runs a chance to tidy up, before the keeper ends their sandbox. Shells heed only a hang-up.
 */
int verb_end(char *const words[], struct error *error)
{
    (void)words, (void)error;
    signal_all_runs(SIGTERM, 2000);
    signal_all_runs(SIGHUP, 1000);
    return 0;
}
