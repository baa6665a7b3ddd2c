#include "agentdraft/store/siblings.h"

#define SUGGESTED_MAX 8

static bool can_read(const char *directory, struct draft *out)
{
    struct error error;

    const int r = draft_open_directory(directory, out, &error);
    if (r == 0 || r == -EBUSY)
        return true;
    if (r != -ENOENT && r != -ENOTDIR)
        say("%s", error.text);
    return false;
}

int siblings_list(const char *top, bool is_plain, const char *agent, struct strings *names,
                  struct error *error)
{
    AUTO_STRINGS directories = {0};

    const int r = drafts_list(&directories, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (directory, directories.items, directories.count) {
        AUTO_DRAFT draft = {0};
        if (can_read(*directory, &draft) && equal(draft.agent, agent) &&
            (is_plain ? path_within(top, draft.project) : equal(top, draft.project)))
            strings_add(names, draft.name);
    }
    names_sort(names);
    if (!names->count)
        return fail(error, ENOENT, "%s has no draft with %s; see agentdraft list", top, agent);
    return 0;
}

int siblings_suggest(const char *top, const char *agent, const char *name, struct error *error)
{
    AUTO_STRINGS directories = {0};
    AUTO_STRINGS here = {0};
    AUTO_FREE char *elsewhere = NULL;
    AUTO_FREE char *asked = draft_arguments_for(agent, name);

    const int r = drafts_list(&directories, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (directory, directories.items, directories.count) {
        AUTO_DRAFT draft = {0};
        if (!can_read(*directory, &draft))
            continue;
        AUTO_FREE char *arguments = draft_arguments(&draft);
        if (equal(draft.project, top))
            strings_add(&here, arguments);
        else if (equal(arguments, asked) && !elsewhere)
            elsewhere = text_copy(draft.project);
    }
    names_sort(&here);

    AUTO_FREE char *choices = strings_join(&here, ", ");
    if (here.count > SUGGESTED_MAX)
        return fail(error, ENOENT, "%s has no such draft as %s; see agentdraft list", top, asked);
    if (here.count)
        return fail(error, ENOENT, "%s has no such draft as %s; it has: %s", top, asked, choices);
    if (elsewhere)
        return fail(error, ENOENT, "%s has no such draft as %s, but %s has; run this there", top, asked,
                    elsewhere);
    return fail(error, ENOENT,
                "%s has no such draft; see agentdraft list, or start it with agentdraft run %s", top, asked);
}
