#include "lib/containers/background.h"

#include "lib/base/cleanup.h"
#include "lib/base/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Or pkill -f would take it for the command that started it. */
static void rename_process(const char *name, char **argv)
{
    size_t room = 0;

    for (char **word = argv; *word == argv[0] + room; word++)
        room += strlen(*word) + 1;
    memset(argv[0], 0, room);
    snprintf(argv[0], room, "%s", name);
    (void)prctl(PR_SET_NAME, name);
}

int fork_background(const char *name, char **argv, const int keep[], size_t count)
{
    int status = 0;

    const pid_t middle = fork();
    if (middle < 0)
        return -1;
    if (middle > 0) {
        TEMP_FAILURE_RETRY(waitpid(middle, &status, 0));
        errno = EAGAIN;
        return status == 0 ? 1 : -1;
    }

    const pid_t last = setsid() < 0 ? -1 : fork();
    if (last != 0)
        _exit(last < 0);

    const int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(null, fd) < 0)
            _exit(EXIT_FAILURE);
    close_other_fds(keep, count);
    rename_process(name, argv);
    if (chdir("/") < 0)
        _exit(EXIT_FAILURE);
    return 0;
}
