/*
 * Backs [shell] commands when the login program starts something other than agentsh. The login program and
 * its forks are traced until they exec, and each new program is judged before it has run. Its children are
 * free.
 */
#include "base/commands.h"
#include "base/resolve.h"
#include "base/words.h"
#include "keeper/keeper.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define STRINGS_MAX (4 << 20)

struct watch {
    LIST_ENTRY(watch) link;
    pid_t pid;
    struct session *session; /* NULL once it has ended */
    bool awaits_parent;      /* it has stopped at birth, and we have yet to hear whose fork it is */
};

static LIST_HEAD(, watch) watches;

static struct watch *find(pid_t pid)
{
    struct watch *watch;
    LIST_FOREACH (watch, &watches, link)
        if (watch->pid == pid)
            return watch;
    return NULL;
}

static struct watch *add(pid_t pid)
{
    struct watch *watch = must(calloc(1, sizeof(*watch)));
    watch->pid = pid;
    LIST_INSERT_HEAD(&watches, watch, link);
    return watch;
}

int exec_watch(struct session *session)
{
    const long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                         PTRACE_O_EXITKILL;
    if (ptrace(PTRACE_SEIZE, session->pid, 0, options) < 0)
        return negative_errno();
    add(session->pid)->session = session;
    return 0;
}

void exec_forget(const struct session *session)
{
    struct watch *watch;
    LIST_FOREACH (watch, &watches, link)
        if (watch->session == session)
            watch->session = NULL;
}

/* For a script the kernel loads its interpreter, with arguments: INTERPRETER [OPTION] SCRIPT ... */
static bool runs_script(pid_t pid, int root, const struct strings *rule, const struct strings *argv)
{
    struct stat listed, given;
    char line[257] = "";
    AUTO_FREE char *path = command_locate(root, rule->items[0], &listed);
    AUTO_CLOSE int fd = path ? open_in_root(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0) : -1;
    if (fd < 0 || pread(fd, line, sizeof(line) - 1, 0) < 0 || !starts_with(line, "#!"))
        return false;

    for (size_t end = strcspn(line, "\n"); line[end] = '\0', strchr(" \t", line[end - 1]);)
        end--;
    char *option = line + 2 + strspn(line + 2, " \t");
    const char *interpreter = strsep(&option, " \t");
    const size_t at = option ? 2 : 1;
    if (argv->count <= at || (option && !equal(option + strspn(option, " \t"), argv->items[1])))
        return false;

    /* The interpreter will open this name itself, so it must be one that the agent can't redirect. */
    const char *script = argv->items[at];
    AUTO_FREE char *merged = text_format("/usr%s", script);
    AUTO_FREE char *found =
        equal(script, path) || equal(merged, path) ? command_locate(root, script, &given) : NULL;
    return found && same_inode(&listed, &given) && peek_runs(pid, root, interpreter) &&
           command_fits(rule, argv->items + at);
}

/* sudo can be told to set these, and the loader would then run the agent's code under a listed name. */
static bool redirects_loader(pid_t pid)
{
    CLEANUP(strings_free) struct strings environment = {0};
    if (peek_strings(pid, "environ", STRINGS_MAX, &environment) < 0)
        return true;
    FOR_EACH_IN (entry, environment.items, environment.count)
        if (starts_with(*entry, "LD_"))
            return true;
    return false;
}

static bool is_listed(pid_t pid, const struct sandbox *sandbox, struct strings *argv)
{
    const struct strings *commands = &sandbox->setup->plan.shell.commands;

    if (peek_strings(pid, "cmdline", STRINGS_MAX, argv) < 0 || !argv->count || redirects_loader(pid))
        return false;
    if (peek_runs(pid, sandbox->root, SHELL_PROGRAM))
        return true;

    FOR_EACH_IN (text, commands->items, commands->count) {
        CLEANUP(strings_free) struct strings rule = {0};
        struct error ignored;
        if (words_split(*text, &rule, &ignored) == 0 &&
            ((command_fits(&rule, argv->items) && peek_runs(pid, sandbox->root, rule.items[0])) ||
             runs_script(pid, sandbox->root, &rule, argv)))
            return true;
    }
    return false;
}

static bool may_run(pid_t pid, const struct session *session)
{
    CLEANUP(strings_free) struct strings argv = {0};
    /* root here is our relay, or another module's hook. */
    if (peek_is_root(pid) || is_listed(pid, session->sandbox, &argv))
        return true;

    AUTO_FREE char *program = peek_program_path(pid);
    if (audit_admits(BUDGET_SYSCALLS)) {
        json_object *record = audit_record("exec_refused", session);
        json_put_text(record, "program", program);
        json_put_text(record, "action", "kill");
        audit_write(record, BUDGET_SYSCALLS);
    }

    AUTO_FREE char *list = strings_join(&session->sandbox->setup->plan.shell.commands, "; ");
    AUTO_CLOSE int pidfd = pidfd_open(pid, 0);
    struct error notice;
    error_set(&notice, 0, "%s: not allowed as given; this account may run: %s", program,
              *list ? list : "nothing");
    notice_process(pidfd, notice.text);
    return false;
}

static void resume(enum __ptrace_request how, pid_t pid, int signal)
{
    if (ptrace(how, pid, 0, signal) < 0)
        kill(pid, SIGKILL);
}

static void adopt_fork(const struct watch *parent)
{
    unsigned long pid = 0;
    if (ptrace(PTRACE_GETEVENTMSG, parent->pid, 0, &pid) < 0)
        return; /* the parent was killed, and its fork stays stopped */

    struct watch *child = find((pid_t)pid) ?: add((pid_t)pid);
    child->session = parent->session;
    if (child->awaits_parent)
        resume(PTRACE_CONT, child->pid, 0);
    child->awaits_parent = false;
}

void exec_on_child_event(pid_t pid, int status)
{
    struct watch *watch = find(pid);
    const int event = status >> 16;

    if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXEC) {
        if (WIFSTOPPED(status) && watch && watch->session && may_run(pid, watch->session))
            resume(PTRACE_DETACH, pid, 0);
        else if (WIFSTOPPED(status))
            kill(pid, SIGKILL);
        if (watch)
            LIST_REMOVE(watch, link);
        free(watch);
    } else if (!watch) {
        add(pid)->awaits_parent = true;
    } else if (event == PTRACE_EVENT_STOP) {
        /* Any signal but SIGTRAP is job control's, which must have its usual effect. */
        resume(WSTOPSIG(status) == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN, pid, 0);
    } else if (event) {
        adopt_fork(watch);
        resume(PTRACE_CONT, pid, 0);
    } else {
        resume(PTRACE_CONT, pid, WSTOPSIG(status));
    }
}
