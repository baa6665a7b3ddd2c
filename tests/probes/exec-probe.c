/*
 * Usage: exec-probe
 * Starts /bin/true by each means there is, and prints "MEANS: ran" or "MEANS: ERRNO" for each.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

static char program[] = "/bin/true";
static char *const arguments[] = {program, NULL};

static void by_execve(void)
{
    execve(program, arguments, environ);
}

static void by_execveat(void)
{
    execveat(open(program, O_PATH), "", arguments, environ, AT_EMPTY_PATH);
}

static void by_memfd(void)
{
    const int copy = memfd_create("true", MFD_CLOEXEC);
    if (sendfile(copy, open(program, O_RDONLY), NULL, 1 << 24) > 0)
        fexecve(copy, arguments, environ);
}

static void by_spawn(void)
{
    errno = posix_spawn(NULL, program, NULL, NULL, arguments, environ);
}

static void by_agentsh(void)
{
    execl("/usr/bin/agentsh", "agentsh", "-c", program, NULL);
}

static void *in_thread(void *unused)
{
    (void)unused;
    puts("threads: work");
    fflush(stdout);
    by_execve();
    _exit(errno);
}

static void by_thread(void)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, in_thread, NULL);
    if (!errno)
        pthread_join(thread, NULL);
}

int main(void)
{
    static const struct {
        const char *name;
        void (*start)(void);
    } means[] = {{"execve", by_execve}, {"execveat", by_execveat}, {"memfd", by_memfd},
                 {"spawn", by_spawn},   {"agentsh", by_agentsh},   {"thread", by_thread}};

    for (size_t i = 0; i < sizeof(means) / sizeof(means[0]); i++) {
        int status;
        const pid_t child = fork();
        if (child == 0) {
            means[i].start();
            _exit(errno);
        }
        if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
            return 2;
        printf("%s: %s\n", means[i].name, status ? strerrorname_np(WEXITSTATUS(status)) : "ran");
        fflush(stdout);
    }
    return 0;
}
