#include "agentdraft/review/former_names.h"

void renamings_free(struct renamings *renamings)
{
    FOR_EACH_IN (renaming, renamings->items, renamings->count) {
        changes_free(&renaming->changes);
        strings_free(&renaming->names);
    }
    free(renamings->items);
}

/* Each file has a status and its paths. The first status of a step comes after a line that names the step. */
static int read_statuses(const struct repository *store, const struct strings *steps, const char *renames,
                         const char *filter, struct strings *out, struct error *error)
{
    return git_records(IN(store, .input = steps),
                       ARGUMENTS("diff-tree", "--stdin", "-r", "-z", "--name-status", renames, filter), out,
                       error);
}

static bool changes_any(const struct changes *changes, const struct strings *additions)
{
    for (size_t i = 0; i + 1 < additions->count; i += 2)
        if (changes_find(changes, additions->items[i + 1]))
            return true;
    return false;
}

/* Takes each of the names, of which each change has one, back to before the moves. */
static void undo_moves(const struct strings *moves, const struct changes *changes, struct strings *names,
                       struct renamings *out)
{
    AUTO_STRINGS former = {0};
    struct renaming renaming = {0};

    for (size_t i = 0; i < changes->count; i++) {
        const char *const name = moved_from(moves, names->items[i]);
        if (!name)
            continue;
        free(names->items[i]);
        names->items[i] = text_copy(name);
        strings_add(&former, name);
        strings_addf(&renaming.names, "%s//%s", name, changes->items[i].path);
    }
    names_sort(&former);
    names_sort(&renaming.names);
    FOR_EACH_IN (name, former.items, former.count) {
        const struct change *const change = changes_find(changes, moved_from(&renaming.names, *name));
        changes_add(&renaming.changes, *name, change->old, change->new);
    }
    if (former.count)
        *APPEND(out->items, out->count) = renaming;
}

int find_former_names(const struct repository *store, const struct strings *steps,
                      const struct changes *changes, struct renamings *out, struct error *error)
{
    AUTO_STRINGS additions = {0};
    AUTO_STRINGS records = {0};
    AUTO_STRINGS names = {0};

    if (!steps->count)
        return 0;
    /* The search for moves can be slow, and matters only if one of the files has appeared under its name. */
    int r = read_statuses(store, steps, "--no-renames", "--diff-filter=A", &additions, error);
    if (r < 0 || !changes_any(changes, &additions))
        return r;
    r = read_statuses(store, steps, "--find-renames", "--diff-filter=R", &records, error);

    changes_list_paths(changes, &names);
    for (size_t i = 0; i + 2 < records.count;) {
        AUTO_STRINGS moves = {0};
        do {
            strings_addf(&moves, "%s//%s", records.items[i + 2], records.items[i + 1]);
            i += 3;
        } while (i + 2 < records.count && !strchr(records.items[i], '\n'));
        names_sort(&moves);
        undo_moves(&moves, changes, &names, out);
    }
    return r;
}
