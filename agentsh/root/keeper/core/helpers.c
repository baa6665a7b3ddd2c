#include "root/keeper/core/helpers.h"

#include "lib/base/process.h"
#include "lib/base/protocol.h"
#include "lib/base/walk.h"
#include "root/keeper/core/login_program.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

struct helper {
    LIST_ENTRY(helper) link;
    struct job job;
    struct helper **handle;
    pid_t pid;
    int announcements;
    struct event *channel, *deadline;
    char *refusal;
};

static const char *const paths[PROGRAM_COUNT] = {
    [PROGRAM_PLANNER] = PLANNER_PROGRAM,         [PROGRAM_INIT] = INIT_PROGRAM,
    [PROGRAM_VOLUME] = VOLUME_PROGRAM,           [PROGRAM_LOGGER] = LOGGER_PROGRAM,
    [PROGRAM_GATEWAY] = GATEWAY_PROGRAM,         [PROGRAM_RESOLVER] = RESOLVER_PROGRAM,
    [PROGRAM_KEY_READER] = KEY_READER_PROGRAM,   [PROGRAM_EXEC_CHECK] = EXEC_CHECK_PROGRAM,
    [PROGRAM_BPF_LOAD] = BPF_LOAD_PROGRAM,       [PROGRAM_WHY] = WHY_PROGRAM,
    [PROGRAM_DRAFT_LOGIN] = DRAFT_LOGIN_PROGRAM, [PROGRAM_RENEWER] = RENEWER_PROGRAM,
};
static int opened[PROGRAM_COUNT];
static LIST_HEAD(, helper) helpers;
static unsigned running[KEEPERS_COPY + 1];

static const char *name_of(const struct helper *helper)
{
    return helper->job.program == KEEPERS_COPY ? KEEPER_PROGRAM : paths[helper->job.program];
}

void helpers_prepare(void)
{
    for (size_t i = 0; i < PROGRAM_COUNT; i++)
        opened[i] = open(paths[i], O_PATH | O_CLOEXEC);
}

/* An upgrade replaces them all. The kernel tells this without touching the filesystem. */
bool helpers_were_replaced(void)
{
    AUTO_FREE char *path = path_of_fd(opened[PROGRAM_INIT]);
    return !path || strstr(path, " (deleted)");
}

static void take_message(struct helper *helper, struct message *message)
{
    const struct job *job = &helper->job;
    const unsigned state = job->state_of ? job->state_of(job->owner) : 0;

    if (message->type == MESSAGE_REFUSED) {
        if (!helper->refusal)
            helper->refusal = text_copy(message->body);
        if (job->on_refusal)
            job->on_refusal(job->owner, message->body);
    } else if (job->on_message && request_is_allowed(job->program, message, state)) {
        job->on_message(job->owner, message);
    } else {
        helper_kill(helper);
    }
}

/* Returns false once there is nothing more to read. */
static bool read_message(struct helper *helper)
{
    union {
        char text[sizeof(struct error) + 1];
        uint64_t aligned;
    } body = {""};
    CLEANUP(message_close_fds) struct message message = {.body = &body, .size = sizeof(struct error)};

    if (!helper->channel)
        return false;
    const int r = message_receive(event_get_fd(helper->channel), &message, 0);
    if (r == -ETIMEDOUT)
        return false;
    if (r < 0) {
        event_drop(&helper->channel);
        if (r != -ECONNRESET)
            helper_kill(helper);
        return false;
    }
    take_message(helper, &message);
    review_soon();
    return true;
}

static void on_readable(int fd, short what, void *helper)
{
    (void)fd, (void)what;
    read_message(helper);
}

void helper_disown(struct helper *helper)
{
    if (!helper)
        return;
    while (read_message(helper))
        continue;
    if (helper->handle)
        *TAKE_POINTER(helper->handle) = NULL;
    helper->job = (struct job){.program = helper->job.program};
    event_drop(&helper->channel);
    event_drop(&helper->deadline);
    close_fd(&helper->announcements);
}

static void end(struct helper *helper, int result, struct error *why)
{
    while (read_message(helper))
        continue;
    const struct job job = helper->job;
    helper_disown(helper);
    if (helper->refusal)
        error_set(why, 0, "%s", helper->refusal);
    if (job.on_end)
        job.on_end(job.owner, result, why);
    review_soon();
}

int helper_waits_for(const struct helper *helper, const char *usual, struct error *error)
{
    char text[sizeof(error->text)] = "";
    const bool said = helper && pread(helper->announcements, text, sizeof(text) - 1, 0) > 0;
    return fail(error, -WAITING, "%s", said ? text : usual);
}

/* It may be stuck where no signal reaches it, so its owner isn't kept waiting. */
static void on_deadline(int fd, short what, void *data)
{
    struct helper *helper = data;
    struct error why;
    (void)fd, (void)what;

    helper_waits_for(helper, name_of(helper), &why);
    error_set(&why, 0, "gave up waiting for %s", why.text);
    kill_descendants(helper->pid);
    helper_kill(helper);
    end(helper, -ETIMEDOUT, &why);
}

bool helpers_on_exit(pid_t pid, int status)
{
    struct helper *helper;
    struct error why;

    LIST_FOREACH (helper, &helpers, link)
        if (helper->pid == pid)
            break;
    if (!helper)
        return false;

    LIST_REMOVE(helper, link);
    helper->pid = 0;
    running[helper->job.program]--;
    error_set(&why, 0, "no answer from %s", name_of(helper));
    end(helper, WIFEXITED(status) ? -WEXITSTATUS(status) : -EINTR, &why);
    free(helper->refusal);
    free(helper);
    return true;
}

static pid_t start_copy(const struct job *job, struct error *error)
{
    const pid_t pid = fork();
    if (pid == 0) {
        close_other_fds(job->fds, job->fd_count);
        _exit(job->run(job->owner));
    }
    return pid < 0 ? fail_errno(error, "the keeper can't fork") : pid;
}

static pid_t spawn_program(const struct job *job, int channel, int announcements, struct error *error)
{
    const int pinned = opened[job->program];
    AUTO_FREE char *file =
        pinned < 0 ? text_copy(paths[job->program]) : text_format("/proc/%d/fd/%d", getpid(), pinned);
    CLEANUP(strings_free) struct strings argv = {0};
    int fds[2 * MESSAGE_FDS_MAX] = {job->input ? *job->input : -1, announcements, -1, channel};

    strings_add(&argv, paths[job->program]);
    for (const char *const *argument = job->arguments; argument && *argument; argument++)
        strings_add(&argv, *argument);
    for (size_t i = 0; i < job->fd_count; i++)
        fds[4 + i] = job->fds[i];
    return spawn_file(file, (const char *const *)argv.items, fds, 4 + job->fd_count, error);
}

static pid_t start_program(const struct job *job, struct helper *helper, struct error *error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    AUTO_CLOSE int theirs = pair[1];
    helper->channel = watch_fd(pair[0], on_readable, helper);
    const int r = job->first_message ? message_send(pair[0], job->first_message) : 0;
    if (r < 0)
        return fail_with(error, r, "can't write to %s", paths[job->program]);

    helper->announcements = memfd_create("announcements", MFD_CLOEXEC);
    if (job->program != PROGRAM_INIT)
        return spawn_program(job, theirs, helper->announcements, error);

    /* That namespace is only for our next child. */
    AUTO_CLOSE int own = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
    if (own < 0 || unshare(CLONE_NEWPID) < 0)
        return fail_errno(error, "can't create the sandbox's namespaces");
    const pid_t pid = spawn_program(job, theirs, helper->announcements, error);
    if (setns(own, CLONE_NEWPID) < 0)
        abort();
    return pid;
}

int helper_start(const struct job *job, struct helper **out, struct error *error)
{
    struct helper *helper = must(calloc(1, sizeof(*helper)));

    helper->announcements = -1;
    helper->pid = job->run ? start_copy(job, error) : start_program(job, helper, error);
    if (helper->pid < 0) {
        const int r = helper->pid;
        event_drop(&helper->channel);
        close_fd(&helper->announcements);
        free(helper);
        return r;
    }
    helper->job = *job;
    if (job->run)
        helper->job.program = KEEPERS_COPY;
    running[helper->job.program]++;
    helper->handle = out;
    helper_set_patience(helper, job->patience_ms);
    LIST_INSERT_HEAD(&helpers, helper, link);
    if (out)
        *out = helper;
    return 0;
}

pid_t helper_pid(const struct helper *helper)
{
    return helper->pid;
}

int helper_send(const struct helper *helper, const struct message *message)
{
    return helper && helper->channel ? message_send(event_get_fd(helper->channel), message) : -EPIPE;
}

void helper_set_patience(struct helper *helper, uint64_t milliseconds)
{
    event_drop(&helper->deadline);
    if (milliseconds) {
        helper->deadline = timer_new(on_deadline, helper);
        timer_set(helper->deadline, milliseconds);
    }
}

bool helper_has_exited(const struct helper *helper)
{
    siginfo_t child = {0};
    return !helper->channel || waitid(P_PID, (id_t)helper->pid, &child, WEXITED | WNOHANG | WNOWAIT) < 0 ||
           child.si_pid;
}

/* Until we have reaped it, its number is still its own. */
void helper_kill(const struct helper *helper)
{
    if (helper && helper->pid)
        kill(helper->pid, SIGKILL);
}

unsigned helpers_running(enum asker program)
{
    return running[program];
}

static int gate[2];

/* The keeper closes the gate after the fd, so that this copy is the last. */
static int wait_at_gate(void *unused)
{
    (void)unused;
    return TEMP_FAILURE_RETRY(read(gate[0], &(char){0}, 1)) != 0;
}

void helper_close(int *fd, struct job job, struct helper **out)
{
    struct error ignored; /* without a helper, we close it ourselves */

    if (*fd >= 0 && pipe2(gate, O_CLOEXEC) == 0) {
        const int fds[] = {*fd, gate[0]};
        job.run = wait_at_gate;
        job.fds = fds;
        job.fd_count = ARRAY_SIZE(fds);
        helper_start(&job, out, &ignored);
        close_fd(fd);
        close(gate[0]);
        close(gate[1]);
    }
    close_fd(fd);
}
