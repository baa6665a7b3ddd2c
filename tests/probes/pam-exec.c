/*
 * Usage: pam-exec HABIT ACCOUNT COMMAND...
 * A login program that doesn't fork. HABIT is plain, closes-fds, blocks-signals or has-thread.
 */
#include <grp.h>
#include <pthread.h>
#include <pwd.h>
#include <security/pam_appl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void *idle(void *unused)
{
    while (pause() < 0)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    const struct passwd *user = argc > 3 ? getpwnam(argv[2]) : NULL;
    pam_handle_t *pam = NULL;
    pthread_t thread;
    sigset_t all;

    if (!user)
        return 2;
    const uid_t uid = user->pw_uid;
    const gid_t gid = user->pw_gid;
    if (strcmp(argv[1], "has-thread") == 0)
        pthread_create(&thread, NULL, idle, NULL);
    if (pam_start("runuser", argv[2], &(struct pam_conv){0}, &pam) || pam_open_session(pam, 0))
        return 1;
    pam_end(pam, 0);

    sigfillset(&all);
    if (strcmp(argv[1], "blocks-signals") == 0)
        sigprocmask(SIG_SETMASK, &all, NULL);
    if (strcmp(argv[1], "closes-fds") == 0)
        closefrom(STDERR_FILENO + 1);
    if (setgroups(0, NULL) == 0 && setgid(gid) == 0 && setuid(uid) == 0)
        execvp(argv[3], argv + 3);
    return 127;
}
