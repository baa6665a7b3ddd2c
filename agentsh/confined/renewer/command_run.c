#include "confined/renewer/command_run.h"

#include "lib/base/cleanup.h"
#include "lib/base/deadline.h"
#include "lib/base/process.h"
#include "lib/base/protocol.h"
#include "lib/base/wait_status.h"
#include "lib/base/words.h"
#include "lib/network/key_runner.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#define CANT_START 126

/* With her session's bus, if she has one, since gh and others keep their tokens in the desktop's keyring. */
static void add_environment(const struct passwd *user, struct strings *out)
{
    AUTO_FREE char *bus = text_format("/run/user/%u/bus", user->pw_uid);

    strings_add(out, "PATH=" SYSTEM_PATH);
    strings_add(out, "LC_ALL=C.UTF-8");
    strings_addf(out, "HOME=%s", user->pw_dir);
    strings_addf(out, "USER=%s", user->pw_name);
    strings_addf(out, "LOGNAME=%s", user->pw_name);
    if (access(bus, F_OK) == 0) {
        strings_addf(out, "XDG_RUNTIME_DIR=/run/user/%u", user->pw_uid);
        strings_addf(out, "DBUS_SESSION_BUS_ADDRESS=unix:path=%s", bus);
    }
}

/* Its standard error is the renewer's, /dev/null: what a failing command says may hold a secret. */
static _Noreturn void become_command(const char *line, const struct passwd *user, int gate, int output)
{
    struct strings argv = {0}, environment = {0};
    AUTO_FREE char *name = text_copy(user->pw_name);
    const uid_t uid = user->pw_uid;
    const gid_t gid = user->pw_gid;
    struct error ignored;

    /* The renewer won't be able to signal it. timeout ends its whole process group. */
    strings_add(&argv, "/usr/bin/timeout");
    strings_add(&argv, "--signal=KILL");
    strings_addf(&argv, "%d", COMMAND_SECONDS);
    add_environment(user, &environment);
    umask(077);
    if (words_split(line, &argv, &ignored) < 0 || dup2(output, STDOUT_FILENO) < 0 || chdir("/") < 0)
        _exit(CANT_START);

    close_other_fds(&gate, 1);
    if (initgroups(name, gid) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        _exit(CANT_START);

    if (TEMP_FAILURE_RETRY(read(gate, &(char){0}, 1)) == 1)
        execve(argv.items[0], argv.items, environment.items);
    _exit(CANT_START);
}

int key_command_prepare(const char *line, const char *user, struct key_command *out, struct error *error)
{
    const struct passwd *runner = NULL;
    struct error unsaid; /* it names the host's files, which agentctl check shows to the administrator */
    int gate[2], output[2];

    const int r = key_runner_find(line, user, &runner, &unsaid);
    if (r < 0)
        return fail(error, -r, "its command or its user is unfit");

    /* The pipe is hers, so that a script can write to /dev/stdout. */
    if (pipe2(gate, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 ||
        fchown(output[1], runner->pw_uid, runner->pw_gid) < 0 || fcntl(output[0], F_SETFL, O_NONBLOCK) < 0)
        return fail_errno(error, "can't make a pipe for its command");

    const pid_t pid = fork();
    if (pid == 0)
        become_command(line, runner, gate[0], output[1]);
    if (pid < 0)
        return fail_errno(error, "can't start its command");

    close(gate[0]);
    close(output[1]);
    *out = (struct key_command){pid, pidfd_open(pid, 0), gate[1], output[0]};
    return out->pidfd < 0 ? fail_errno(error, "can't watch its command") : 0;
}

/* Until it has exited, and not until the pipe's end, which a daemon that it has started may keep open. */
static int read_output(const struct key_command *command, int64_t deadline, struct bytes *out)
{
    struct pollfd watched[] = {{command->output, POLLIN}, {command->pidfd, POLLIN}};

    while (out->size <= SERVICE_KEY_MAX) {
        const int64_t left = deadline - now_ms();
        if (left <= 0 || TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), (int)left)) <= 0)
            return -ETIMEDOUT;

        const ssize_t count = read(command->output, out->data + out->size, SERVICE_KEY_MAX + 1 - out->size);
        if (count > 0)
            out->size += (size_t)count;
        else if (watched[1].revents)
            return 0;
        else if (count == 0)
            watched[0].fd = -1;
    }
    return -EFBIG;
}

int key_command_run(const struct key_command *command, struct bytes *out, struct error *error)
{
    const int64_t deadline = now_ms() + COMMAND_SECONDS * 1000L;
    int status = 0;

    *out = (struct bytes){must(calloc(1, SERVICE_KEY_MAX + 2))};
    if (write(command->gate, "", 1) != 1)
        return fail(error, EIO, "its command can't be started as its user");

    const int r = read_output(command, deadline, out);
    if (r == -EFBIG)
        return fail(error, EFBIG, "its command printed more than %d bytes", SERVICE_KEY_MAX);
    if (r < 0 || now_ms() >= deadline)
        return fail(error, ETIMEDOUT, "its command did not finish within %d seconds", COMMAND_SECONDS);
    if (waitpid(command->pid, &status, 0) < 0)
        return fail_errno(error, "can't wait for its command");
    if (status != 0)
        return fail(error, EIO, "its command failed with status %d", shell_status(status));
    return 0;
}
