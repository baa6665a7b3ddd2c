/*
 * Backs [shell] commands when the login program starts something other than agentsh. The path given to execve
 * could change under us, so the exec goes ahead, traced, and is judged while the new program hasn't yet run.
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

int exec_watch(struct session *session, pid_t pid)
{
    if (find(pid))
        return 0;
    if (ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) < 0)
        return negative_errno();

    struct watch *watch = must(malloc(sizeof(*watch)));
    *watch = (struct watch){.pid = pid, .session = session};
    LIST_INSERT_HEAD(&watches, watch, link);
    return 0;
}

/* A failed exec makes no stop of its own. */
void exec_stop_after(pid_t pid)
{
    if (find(pid))
        ptrace(PTRACE_INTERRUPT, pid, 0, 0);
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
    if (is_listed(pid, session->sandbox, &argv))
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

void exec_on_child_event(pid_t pid, int status)
{
    AUTO_FREE struct watch *watch = find(pid);
    const int event = status >> 16;

    if (watch)
        LIST_REMOVE(watch, link);
    if (!WIFSTOPPED(status))
        return;
    if (!watch || !watch->session || (event == PTRACE_EVENT_EXEC && !may_run(pid, watch->session)) ||
        ptrace(PTRACE_DETACH, pid, 0, event ? 0 : WSTOPSIG(status)) < 0)
        kill(pid, SIGKILL);
}
