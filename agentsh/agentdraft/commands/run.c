/* agentdraft run. */
#include "agentdraft/agent/agent_login.h"
#include "agentdraft/commands/draft_commands.h"
#include "agentdraft/lend/exclusions.h"
#include "agentdraft/lend/lending.h"
#include "agentdraft/runs/launching.h"
#include "agentdraft/store/draft_opening.h"
#include "agentdraft/store/draft_record.h"
#include "lib/base/words.h"
#include "lib/cli/cli.h"

struct run_request {
    const char *agent, *name;
    struct strings includes, excludes, command;
    struct belongings belongings;
    bool no_history, yes;
    struct launch launch;
};

static void run_request_free(struct run_request *request)
{
    strings_free(&request->includes);
    strings_free(&request->excludes);
    strings_free(&request->command);
    strings_free(&request->launch.publish);
    belongings_free(&request->belongings);
}

/* A pattern with a slash is from where the person stands, as in a .gitignore there. One without matches
 * anywhere. */
static int pattern_from_top(const struct project *project, const char *typed, char **out, struct error *error)
{
    const bool is_negated = *typed == '!';
    const char *pattern = typed + is_negated;
    const size_t length = strlen(pattern);
    const bool is_for_folders = length && pattern[length - 1] == '/';
    AUTO_FREE char *path = NULL;

    if (length && strcspn(pattern, "/") >= length - is_for_folders && pattern[strspn(pattern, "./")]) {
        *out = text_copy(typed);
        return 0;
    }
    if (!path_within(pattern, project_top(project)))
        pattern += strspn(pattern, "/");
    const int r = project_relative(project, pattern, &path, error);
    if (r < 0)
        return r;
    *out = text_format("%s/%s%s", is_negated ? "!" : "", path, is_for_folders ? "/" : "");
    return r;
}

/* Both lists last as long as the draft, and the later word on a path wins. */
static int add_excludes(const struct project *project, const struct strings *typed, struct draft *draft,
                        struct strings *added, struct error *error)
{
    FOR_EACH_IN (word, typed->items, typed->count) {
        AUTO_FREE char *pattern = NULL;
        const int r = pattern_from_top(project, *word, &pattern, error);
        if (r < 0)
            return r;

        AUTO_STRINGS included = draft->includes;
        draft->includes = (struct strings){0};
        FOR_EACH_IN (path, included.items, included.count)
            if (*pattern == '!' || !pattern_covers(pattern, *path, true))
                strings_add(&draft->includes, *path);
        names_remove(&draft->excludes, pattern);
        strings_add(&draft->excludes, pattern);
        strings_add(added, pattern);
    }
    return 0;
}

static int add_includes(const struct project *project, const struct strings *typed, struct draft *draft,
                        struct strings *added, struct error *error)
{
    FOR_EACH_IN (word, typed->items, typed->count) {
        AUTO_FREE char *path = NULL;
        const int r = project_relative(project, *word, &path, error);
        if (r < 0)
            return r;
        strings_add(&draft->includes, path);
        strings_add(added, path);
    }
    names_sort(&draft->includes);
    return 0;
}

static int check_included(const struct project *project, const struct strings *paths, struct error *error)
{
    struct stat status;

    FOR_EACH_IN (path, paths->items, paths->count) {
        if (!name_is_safe(*path) || is_git_directory(project->root, *path))
            return fail(error, EPERM, "--include %s: a repository's own files are never lent", *path);
        const int found = look_beneath(project->root, *path, &status, error);
        if (found < 0)
            return found;
        if (!found)
            return fail(error, ENOENT, "--include %s: no such file, or it lies beyond a link", *path);
    }
    return 0;
}

static int take_choices(const struct run_request *request, const struct project *project, struct draft *draft,
                        struct strings *newly_excluded, struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    AUTO_STRINGS included = {0};

    if (!*draft->base.hex)
        draft->has_history = project_has_git(project) && !request->no_history;
    else if (request->no_history && draft->has_history)
        return fail(error, EINVAL,
                    "this draft already has the history; first run agentdraft discard %s, or choose another "
                    "--name",
                    arguments);

    int r = add_excludes(project, &request->excludes, draft, newly_excluded, error);
    if (r < 0)
        return r;
    r = add_includes(project, &request->includes, draft, &included, error);
    if (r < 0)
        return r;
    return check_included(project, &included, error);
}

/* A restricted account has no shell to change directory. So git does, and agentsh judges the command there.
 */
static char *login_line(const struct draft *draft, const struct project *project,
                        const struct run_request *request, bool is_restricted)
{
    const struct strings *const command = &request->command;
    const char *const shell = agent_shell(draft->agent);
    AUTO_FREE char *checkout = draft_checkout(draft);
    AUTO_FREE char *line = shell_line(command);
    AUTO_FREE char *line_as_word = shell_word(line);
    AUTO_FREE char *below = text_format("./%s", project->prefix);
    AUTO_FREE char *below_as_word = shell_word(below);
    AUTO_FREE char *program = !command->count ? text_format("%s -l", shell)
                              : is_restricted ? text_format("%s -c %s", shell, line_as_word)
                                              : text_copy(line);
    AUTO_FREE char *step_down = text_format(
        "cd %s 2>/dev/null || echo 'agentdraft: the draft lacks this folder, so this is its top' >&2; ",
        below_as_word);
    AUTO_FREE char *exports = terminal_exports();
    /* A pager would wait for a key, with nobody there to press it. */
    const char *const no_pager = request->launch.detach ? "export PAGER=\"${PAGER-cat}\"; " : "";
    AUTO_FREE char *script = text_format("cd %s || exit; %s%s%sexec %s", checkout,
                                         *project->prefix ? step_down : "", exports, no_pager, program);

    return is_restricted ? through_git(script) : TAKE_POINTER(script);
}

static int lend(struct run_request *request, const struct project *project, struct draft *draft, char **line,
                struct error *error)
{
    AUTO_STRINGS newly_excluded = {0};
    bool is_restricted = false;

    int r = draft_require_settled(draft, error);
    if (r < 0)
        return r;
    r = launch_add_usual(&request->launch, project, error);
    if (r < 0)
        return r;
    r = take_choices(request, project, draft, &newly_excluded, error);
    if (r < 0)
        return r;
    r = belongings_choose(&request->belongings, project, draft, error);
    if (r < 0)
        return r;
    const char *const program =
        request->launch.detach && request->command.count ? request->command.items[0] : NULL;
    r = lend_project(draft, project,
                     &(struct lend_request){&newly_excluded, request->yes, &request->belongings, program},
                     &is_restricted, error);
    if (r < 0)
        return r;
    *line = login_line(draft, project, request, is_restricted);
    return r;
}

static int run(struct run_request *request, struct error *error)
{
    AUTO_PROJECT project = {0};
    AUTO_DRAFT draft = {0};
    AUTO_FREE char *line = NULL;
    struct error ignored;

    int r = agent_check(request->agent, error);
    if (r < 0)
        return r;
    r = draft_open(request->agent, request->name, DRAFT_OR_NEW, &project, &draft, error);
    if (r < 0)
        return r;

    r = lend(request, &project, &draft, &line, error);
    if (r < 0 && faccessat(draft.lock, RECORD_FILE, F_OK, 0) < 0 && errno == ENOENT)
        draft_delete(&draft, &ignored);
    if (r < 0)
        return r;

    close_fd(&draft.lock); /* the draft can be looked at while the agent works */
    return launch_run(&draft, &request->launch, line, error);
}

int command_run(int argc, char **argv)
{
    CLEANUP(run_request_free) struct run_request request = {.agent = ""};
    const struct cli_option options[] = {{"--name", .value = &request.name},
                                         {"--include", .values = &request.includes},
                                         {"--exclude", .values = &request.excludes},
                                         {"--borrow", .values = &request.belongings.borrows},
                                         {"--with", .values = &request.belongings.withs},
                                         {"--no-history", &request.no_history},
                                         {"--detach", &request.launch.detach},
                                         {"--publish", .values = &request.launch.publish},
                                         {"--spend", .value = &request.launch.spend},
                                         {"--time", .value = &request.launch.time},
                                         {"--summary", &request.launch.summary},
                                         {"--yes", &request.yes},
                                         {0}};
    const struct cli_operand operands[] = {
        {"AGENT", &request.agent}, {"COMMAND", .optional = true, .values = &request.command}, {0}};
    struct error error;

    if (!parse_arguments(argc, argv, options, operands) || !launch_check(&request.launch))
        return EXIT_USAGE;
    return conclude(run(&request, &error), &error);
}
