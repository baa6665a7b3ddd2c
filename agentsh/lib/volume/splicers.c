#include "lib/volume/splicers.h"

#include "lib/base/cleanup.h"
#include "lib/base/container_names.h"
#include "lib/base/files.h"
#include "lib/base/process.h"
#include "lib/base/text.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define PROD_EVERY_US 50000

static void interrupt_splices_of(const char *process)
{
    AUTO_FREE char *pattern = text_format("%s/task/*/syscall", process);
    CLEANUP(globfree) glob_t threads = {0};

    if (glob(pattern, GLOB_NOSORT, NULL, &threads) != 0)
        return;
    FOR_EACH_IN (path, threads.gl_pathv, threads.gl_pathc) {
        CLEANUP(bytes_free) struct bytes call = {0};
        const long thread = strtol(*path + strlen(process) + strlen("/task/"), NULL, 10);

        if (read_file_at(AT_FDCWD, *path, 256, &call) < 0 || strtol(call.data, NULL, 10) != SYS_splice)
            continue;
        if (ptrace(PTRACE_SEIZE, (pid_t)thread, NULL, NULL) == 0)
            (void)ptrace(PTRACE_INTERRUPT, (pid_t)thread, NULL, NULL); /* it may have gone */
        else if (errno == EPERM) /* it has a tracer, so even an ignored signal restarts its call */
            tgkill((pid_t)strtol(basename(process), NULL, 10), (pid_t)thread, SIGCONT);
    }
}

static bool is_among(uid_t id, const struct splicers *who)
{
    if (id == who->uid)
        return true;
    return who->first_container_id && id - id % ID_RANGE_SIZE == who->first_container_id;
}

/* Exiting lets go of the threads, whether or not they have stopped yet. */
static _Noreturn void interrupt_splices(const struct splicers *who)
{
    glob_t processes = {0};
    struct stat status;

    if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes) == 0)
        FOR_EACH_IN (process, processes.gl_pathv, processes.gl_pathc)
            if (stat(*process, &status) == 0 && is_among(status.st_uid, who))
                interrupt_splices_of(*process);
    _exit(EXIT_SUCCESS);
}

pid_t splicers_prod(const struct splicers *who)
{
    const pid_t parent = getpid(), prodder = fork();
    if (prodder != 0)
        return prodder;

    close_other_fds(NULL, 0);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    for (;;) {
        usleep(PROD_EVERY_US);
        if (fork() == 0)
            interrupt_splices(who);
        wait(NULL);
    }
}

void splicers_leave_alone(const pid_t *prodder)
{
    if (*prodder > 0 && kill(*prodder, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(*prodder, NULL, 0));
}
