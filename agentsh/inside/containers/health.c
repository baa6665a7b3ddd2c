#include "inside/containers/health.h"

#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/git/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#define ID_LENGTH 64
#define SECOND_NS UINT64_C(1000000000)
#define USUAL_INTERVAL_NS (30 * SECOND_NS)
#define INSPECTION_MAX (16 << 20)

void health_note_start(const char *name)
{
    if (strlen(name) != ID_LENGTH || strspn(name, "0123456789abcdef") != ID_LENGTH)
        return;
    AUTO_CLOSE int starts = open(STARTS_FIFO, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    write_all(starts, name, ID_LENGTH);
}

static int podman(const char *noun, const char *verb, const char *id, int output)
{
    const char *const words[] = {PODMAN, noun, verb, id};
    AUTO_CHILD child = {0};
    struct error ignored; /* Podman keeps each check's result, and nobody reads our standard error */

    FOR_EACH (word, words)
        strings_add(&child.argv, *word);
    return child_run(&child, -1, output, &ignored);
}

/* 0 if it has no check. */
static uint64_t interval_of(const char *id)
{
    CLEANUP(bytes_free) struct bytes text = {0};

    AUTO_CLOSE int output = memfd_create("inspection", MFD_CLOEXEC);
    if (podman("container", "inspect", id, output) < 0 || lseek(output, 0, SEEK_SET) < 0 ||
        read_fd(output, INSPECTION_MAX, &text) < 0)
        return 0;

    AUTO_JSON json_t *all = json_parse(text.data);
    const json_t *check = member_value(member_value(json_array_get(all, 0), "Config"), "Healthcheck");
    const char *kind = item_text(json_array_get(member_value(check, "Test"), 0));
    if (!*kind || strcasecmp(kind, "none") == 0)
        return 0;
    return member_number(check, "Interval") ? member_number(check, "Interval") : USUAL_INTERVAL_NS;
}

/* `state` is crun's directory for this start of the container, which goes when that ends. */
static bool runs_after(int state, uint64_t pause)
{
    struct stat status;

    nanosleep(&(struct timespec){(time_t)(pause / SECOND_NS), (long)(pause % SECOND_NS)}, NULL);
    return fstat(state, &status) == 0 && status.st_nlink > 0;
}

static void watch(const char *id, int state)
{
    /* Most containers have ended by then, and cost no question. */
    if (!runs_after(state, SECOND_NS))
        return;

    const uint64_t interval = interval_of(id);
    for (uint64_t pause = interval > SECOND_NS ? interval - SECOND_NS : 0;
         interval && runs_after(state, pause); pause = interval)
        podman("healthcheck", "run", id, -1);
}

void health_serve(int starts)
{
    char id[ID_LENGTH + 1] = "";

    signal(SIGCHLD, SIG_IGN);
    while (TEMP_FAILURE_RETRY(read(starts, id, ID_LENGTH)) > 0) {
        AUTO_FREE char *path = text_format(CONTAINERS_RUN "/crun/%s", id);
        AUTO_CLOSE int state = open(path, O_PATH | O_CLOEXEC);
        if (state < 0 || fork() != 0)
            continue;
        signal(SIGCHLD, SIG_DFL);
        watch(id, state);
        _exit(EXIT_SUCCESS);
    }
    _exit(EXIT_FAILURE);
}
