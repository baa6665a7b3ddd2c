#include "lib/git/git.h"

#include "lib/cli/cli.h"
#include "lib/cli/display.h"
#include "lib/git/child.h"

#include <signal.h>
#include <sys/mman.h>

#define COMPLAINT_MAX 600
#define STATUS_USAGE 129
#define FALSE_VARIABLE "AGENTDRAFT_FALSE"

bool object_id_parse(const char *text, struct object_id *out)
{
    const size_t length = strspn(text, "0123456789abcdef");

    if (length != 40 && length != 64)
        return false;
    *out = (struct object_id){""};
    memcpy(out->hex, text, length);
    return true;
}

void repository_free(struct repository *repository)
{
    free(repository->git_directory);
    free(repository->work_tree);
    free(repository->scratch_index);
    strings_free(&repository->variables);
    strings_free(&repository->options);
    *repository = (struct repository){0};
}

/* core.hooksPath doesn't reach the hooks that git 2.54 takes from its settings. -c can't name one with a =.
 */
void repository_disable_hooks(struct repository *repository, const struct bytes *settings)
{
    FOR_EACH_RECORD (setting, settings) {
        const char *const last_dot = memrchr(setting, '.', strcspn(setting, "\n"));
        if (starts_with(setting, "hook.") && starts_with(last_dot, ".command\n"))
            strings_addf(&repository->options, "--config-env=%.*s.enabled=" FALSE_VARIABLE,
                         (int)(last_dot - setting), setting);
    }
    if (repository->options.count)
        strings_add(&repository->variables, FALSE_VARIABLE "=false");
}

static void choose_variables(const struct git_call *call, struct strings *variables)
{
    static const char *const redirections[] = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
                                               "GIT_COMMON_DIR"};
    static const char *const for_store[] = {"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
                                            "GIT_ATTR_NOSYSTEM=1", "GIT_DEFAULT_REF_FORMAT=files"};
    const struct repository *const in = call->in;

    FOR_EACH (name, redirections)
        if (in->work_tree)
            strings_add(variables, *name);
    for (char **entry = environ; in->is_store && *entry; entry++)
        if (starts_with(*entry, "GIT_") && !starts_with(*entry, "GIT_EXEC_PATH="))
            strings_addf(variables, "%.*s", (int)strcspn(*entry, "="), *entry);
    FOR_EACH (setting, for_store)
        if (in->is_store)
            strings_add(variables, *setting);
    strings_add(variables, "GIT_LITERAL_PATHSPECS");

    if (in->git_directory) {
        strings_addf(variables, "GIT_DIR=%s", in->git_directory);
        strings_addf(variables, "GIT_WORK_TREE=%s", in->work_tree);
    } else if (in->work_tree) {
        AUTO_FREE char *parent = parent_of(in->work_tree);
        strings_addf(variables, "GIT_CEILING_DIRECTORIES=%s", parent);
    }
    strings_add_all(variables, &in->variables);
    if (call->index)
        strings_addf(variables, "GIT_INDEX_FILE=%s", call->index);
}

static void choose_arguments(const struct git_call *call, const char *const arguments[], struct strings *argv)
{
    /* The person's hooks and file monitor have no business with our copies of their index. */
    static const char *const always[] = {"git", "-c", "core.hooksPath=/dev/null", "-c",
                                         "core.fsmonitor=false"};
    const bool asks_for_settings = equal(arguments[0], "config");

    FOR_EACH_IN (word, always, asks_for_settings ? 1 : ARRAY_SIZE(always))
        strings_add(argv, *word);
    if (!asks_for_settings)
        strings_add_all(argv, &call->in->options);
    for (const char *const *argument = arguments; *argument; argument++)
        strings_add(argv, *argument);
    if (!call->paths)
        return;
    strings_add(argv, "--");
    FOR_EACH_IN (path, call->paths->items, call->paths->count)
        strings_add(argv, *path);
}

/* In a file, so that git can read at its own pace while we read its output. */
static int input_file(const struct git_call *call, struct error *error)
{
    AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
    AUTO_BYTES input = names_pack(call->input, call->nul_input ? '\0' : '\n');

    if (fd < 0 || write_all(fd, input.data, input.size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return fail_errno(error, "can't run git");
    return take_fd(&fd);
}

int git_start(struct git_call call, const char *const arguments[], struct git_job *job, struct error *error)
{
    CLEANUP(child_free) struct child child = {.directory = call.directory ?: call.in->work_tree};
    AUTO_CLOSE int reader = -1;
    AUTO_CLOSE int writer = -1;

    AUTO_CLOSE int input = call.input ? input_file(&call, error) : -1;
    if (call.input && input < 0)
        return input;
    AUTO_CLOSE int complaints = memfd_create("complaints", MFD_CLOEXEC);
    if (complaints < 0)
        return fail_errno(error, "can't run git");
    const int r = open_pipe(&reader, &writer, error);
    if (r < 0)
        return r;

    choose_variables(&call, &child.variables);
    choose_arguments(&call, arguments, &child.argv);
    const pid_t pid = child_start(&child, (int[]){call.input_fd ?: input, writer, complaints}, error);
    if (pid < 0)
        return pid;

    while (*arguments && equal(*arguments, "-c"))
        arguments += 2;
    *job = (struct git_job){call, *arguments, pid, take_fd(&reader), take_fd(&complaints)};
    return 0;
}

void git_abandon(struct git_job *job)
{
    if (!job->name)
        return;
    if (job->pid > 0) {
        kill(job->pid, SIGTERM);
        child_wait(job->pid);
    }
    close_fd(&job->output);
    close_fd(&job->complaints);
    *job = (struct git_job){0};
}

static char *complaint_of(const struct git_job *job)
{
    char text[COMPLAINT_MAX + 1] = "";
    AUTO_STRINGS lines = {0};

    if (pread(job->complaints, text, COMPLAINT_MAX, 0) > 0)
        names_add_lines(&lines, text);
    names_remove(&lines, "");
    return strings_join(&lines, " ");
}

int git_finish(struct git_job *job, struct bytes *out, struct error *error)
{
    AUTO_GIT_JOB ending = *job;
    AUTO_BYTES printed = {0};

    *job = (struct git_job){0};
    const int r = read_fd(ending.output, ending.call.output_limit ?: SIZE_MAX, &printed);
    if (r < 0)
        return fail_with(error, r, "can't read from git %s", ending.name);
    const int status = child_wait(ending.pid);
    ending.pid = 0;

    AUTO_FREE char *complaint = complaint_of(&ending);
    if (status == STATUS_USAGE)
        return fail(error, ENOSYS, "git %s doesn't know its options; drafts need git 2.38 or later",
                    ending.name);
    if (status != 0 && !(status == 1 && ending.call.may_say_no))
        return fail(error, EIO, "git %s failed with status %d: %s", ending.name, status, complaint);
    if (*complaint && ending.call.has_warned)
        *ending.call.has_warned = true;
    if (*complaint && ending.call.warns) {
        AUTO_FREE char *shown = printable(complaint);
        complain("git says: %s", shown);
    }
    if (out) {
        out->size = printed.size;
        out->data = TAKE_POINTER(printed.data);
    }
    return status;
}

int git_run(struct git_call call, const char *const arguments[], struct bytes *out, struct error *error)
{
    struct git_job job = {0};
    const int r = git_start(call, arguments, &job, error);
    return r < 0 ? r : git_finish(&job, out, error);
}

int git_lines(struct git_call call, const char *const arguments[], struct strings *out, struct error *error)
{
    AUTO_BYTES printed = {0};

    const int r = git_run(call, arguments, &printed, error);
    names_add_lines(out, printed.data);
    return r;
}

int git_finish_records(struct git_job *job, struct strings *out, struct error *error)
{
    AUTO_BYTES printed = {0};

    const int r = git_finish(job, &printed, error);
    names_add_records(out, &printed);
    return r;
}

int git_records(struct git_call call, const char *const arguments[], struct strings *out, struct error *error)
{
    struct git_job job = {0};
    const int r = git_start(call, arguments, &job, error);
    return r < 0 ? r : git_finish_records(&job, out, error);
}

int git_present(const struct repository *in, const struct strings *ids, struct strings *out,
                struct error *error)
{
    AUTO_STRINGS lines = {0};

    if (!ids->count)
        return 0;
    const int r = git_lines(IN(in, .input = ids),
                            ARGUMENTS("cat-file", "--buffer", "--batch-check=%(objectname)"), &lines, error);
    FOR_EACH_IN (line, lines.items, lines.count)
        if (!strchr(*line, ' '))
            strings_add(out, *line);
    return r;
}

int git_object(struct git_call call, const char *const arguments[], struct object_id *out,
               struct error *error)
{
    AUTO_BYTES printed = {0};

    const int r = git_run(call, arguments, &printed, error);
    if (r != 0)
        return r;
    if (!object_id_parse(printed.data, out))
        return fail(error, EPROTO, "git %s printed no object's id", arguments[0]);
    return r;
}
