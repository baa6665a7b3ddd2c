/*
 * The agent never gets the caller's terminal, which it could go on reading behind their back. It gets one of
 * the sandbox's own, and the relay, outside, copies between the two.
 */
#include "module.h"

#include "base/cleanup.h"
#include "base/deadline.h"
#include "base/text.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>

#define FDS_SEARCHED 256
#define DRAIN_MS 2000

/* A process has one login, and a fork handler takes no argument. */
static int relay = -1, private_terminal = -1, console = -1;
static pid_t login_program;

static bool is_device(int fd, unsigned major_number, struct stat *status)
{
    return fstat(fd, status) == 0 && S_ISCHR(status->st_mode) && major(status->st_rdev) == major_number;
}

/* With use_pty, sudo has made a private terminal already, and given it to the account. */
static int find_sudo_terminal(const struct login *login)
{
    struct stat status;
    for (int fd = STDERR_FILENO + 1;
         fd < FDS_SEARCHED && starts_with(pam_text(login->pam, PAM_SERVICE), "sudo"); fd++)
        if (is_device(fd, UNIX98_PTY_SLAVE_MAJOR, &status) && status.st_uid == login->uid)
            return fd;
    return -1;
}

int terminal_prepare(const struct login *login, int *own, struct error *error)
{
    AUTO_CLOSE int controlling = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (controlling < 0 && errno != ENXIO && errno != ENOENT && errno != EIO)
        return fail_errno(error, "can't tell whether there is a terminal");
    if (controlling < 0 && !isatty(STDIN_FILENO) && !isatty(STDOUT_FILENO) && !isatty(STDERR_FILENO))
        return 0;

    if ((*own = find_sudo_terminal(login)) >= 0) {
        /* It is in the host's /dev/pts. Shown as /dev/console, it has a name inside too; without, it still
         * works. */
        console = open_tree(*own, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
        return 0;
    }

    if ((relay = start_program(RELAY_PROGRAM, login->account, error)) < 0)
        return relay;
    struct error reason = {""};
    struct message answer = {.body = reason.text, .size = sizeof(reason.text) - 1};
    const int r = message_receive(relay, &answer, login->deadline);
    if (r < 0)
        return fail_with(error, r, "no answer from " RELAY_PROGRAM);
    return answer.type == MESSAGE_DONE ? 0 : fail(error, EIO, "%s", reason.text);
}

int terminal_install(const struct login *login, struct error *error)
{
    /* In a copy of the mounts, as other logins may share the sandbox. */
    AUTO_CLOSE int mount = take_fd(&console);
    if (mount >= 0 && (unshare(CLONE_NEWNS) < 0 ||
                       move_mount(mount, "", AT_FDCWD, "/dev/console", MOVE_MOUNT_F_EMPTY_PATH) < 0))
        return fail_errno(error, "can't show sudo's terminal in the sandbox");
    if (relay < 0)
        return 0;

    login_program = getpid();
    AUTO_CLOSE int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master < 0 || unlockpt(master) < 0 ||
        (private_terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
        fchown(private_terminal, login->uid, (gid_t)-1) < 0)
        return fail_errno(error, "can't make a private terminal");

    struct message answer = {0};
    int r = message_send(relay, &(struct message){MESSAGE_TERMINAL, .fds = {master}, 1});
    if (r < 0 || (r = message_receive(relay, &answer, login->deadline)) < 0)
        return fail_with(error, r, "no answer from " RELAY_PROGRAM);
    return 0;
}

void terminal_enter_child(void)
{
    struct stat ours, status;
    const int terminal = take_fd(&private_terminal);
    if (terminal < 0)
        return;
    if (fstat(terminal, &ours) < 0)
        _exit(EXIT_FAILURE);

    /* su --pty has by now opened a terminal in the sandbox too, and does the copying itself. */
    for (int fd = STDERR_FILENO + 1; fd < FDS_SEARCHED; fd++)
        if (is_device(fd, TTYAUX_MAJOR, &status) && status.st_dev == ours.st_dev)
            return;

    /* This is the child that will become the agent: rather than keep the caller's terminal, it ends. */
    bool done = setsid() >= 0;
    ioctl(terminal, TIOCSCTTY,
          0); /* fails for a later child, such as a close hook, if the first still has it */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (isatty(fd))
            done &= dup2(terminal, fd) >= 0;
    if (!done || message_send(relay, &(struct message){MESSAGE_DONE}) < 0)
        _exit(EXIT_FAILURE);
    close(terminal);
}

/* Lets the relay print what is left and restore the terminal before the caller's prompt returns. */
void terminal_finish(void)
{
    if (relay >= 0 && getpid() == login_program && shutdown(relay, SHUT_WR) == 0)
        wait_readable(relay, now_ms() + DRAIN_MS);
    close_fd(&relay);
    close_fd(&private_terminal);
}
