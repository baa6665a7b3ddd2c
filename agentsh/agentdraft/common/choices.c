#include "agentdraft/common/choices.h"

#include <pwd.h>

/* .git/config may include a file that came with the project, and that one any other. */
static bool is_persons_own(const struct project *project, const char *scope, const char *origin)
{
    if (!starts_with(origin, "file:"))
        return equal(scope, "command");

    const char *const name = origin + strlen("file:");
    AUTO_FREE char *path = *name == '/' ? text_copy(name) : text_format("%s/%s", project_top(project), name);
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real)
        return false;
    if (equal(scope, "global") || equal(scope, "system"))
        return !path_within(real, project_top(project)) && !path_within(path, project_top(project));
    if (!project_has_git(project))
        return false;

    AUTO_FREE char *shared = text_format("%s/config", project->common_directory);
    AUTO_FREE char *of_worktree = text_format("%s/config.worktree", project->repository.git_directory);
    return equal(real, shared) || equal(real, of_worktree);
}

int choices_read(const struct project *project, const char *key, struct strings *out, struct error *error)
{
    const struct repository anywhere = {0};
    AUTO_FREE char *name = text_format("agentdraft.%s", key);
    AUTO_STRINGS records = {0};

    if (project_has_git(project) && !project_setting(project, name))
        return 0;
    const int r = git_records(IN(project_has_git(project) ? &project->repository : &anywhere,
                                 project_top(project), .may_say_no = true),
                              ARGUMENTS("config", "-z", "--show-scope", "--show-origin", "--get-all", name),
                              &records, error);
    for (size_t i = 0; i + 2 < records.count; i += 3) {
        const char *const origin = records.items[i + 1], *const value = records.items[i + 2];
        if (!is_persons_own(project, records.items[i], origin))
            say("%s in %s doesn't count: only .git/config itself and your own settings may set it", name,
                origin + strcspn(origin, ":") + 1);
        else if (*value)
            strings_add(out, value);
        else
            strings_free(out);
    }
    return r < 0 ? r : 0;
}

const char *usual_operand(const char *name)
{
    static struct strings agents;
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_PROJECT project = {0};
    struct error ignored; /* then AGENT is missing */

    if (!equal(name, "AGENT") || !here || project_find(here, &project, &ignored) < 0 ||
        choices_read(&project, "agent", &agents, &ignored) < 0 || !agents.count)
        return NULL;
    return agents.items[agents.count - 1];
}

int blame_missing_dashes(const char *word, struct error *error)
{
    if (strchr(word, '@') || getpwnam(word))
        return 0;
    const char *const usual = usual_operand("AGENT");
    if (!usual || equal(usual, word))
        return 0;
    return fail(error, ENOENT,
                "there is no account \"%s\"; to use %s, put -- before a path or a command, and --name before "
                "a draft's name",
                word, usual);
}
