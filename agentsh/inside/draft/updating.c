/* Writing the person's files, and later their newer edits, into the checkout. The agent may be at work there.
 */
#include "inside/draft/base_state.h"

#include <sys/param.h>

/* git deletes a file that it couldn't finish, so afterwards the volume no longer looks full. */
static void note_largest_file(struct side *side, struct object_id tree)
{
    AUTO_STRINGS sizes = {0};
    struct error ignored;

    git_lines(IN(&side->store), ARGUMENTS("ls-tree", "-r", "--format=%(objectsize)", tree.hex), &sizes,
              &ignored);
    FOR_EACH_IN (size, sizes.items, sizes.count)
        side->bytes_wanted = MAX(side->bytes_wanted, strtoull(*size, NULL, 10));
}

/* checkout TREE */
int request_checkout(struct side *side, char *const words[], struct error *error)
{
    struct object_id tree;

    int r = parse_id(words[0], &tree, error);
    if (r < 0)
        return r;
    r = git_run(IN(&side->store), ARGUMENTS("read-tree", "--reset", "-u", tree.hex), NULL, error);
    if (r < 0) {
        note_largest_file(side, tree);
        return r;
    }
    return reply(error, "ok");
}

/* What is on disk at the paths of the edits, ignored or not, as the new side of `out`. It writes no object.
 */
static int read_versions(const struct side *side, const struct changes *edits, struct changes *out,
                         struct error *error)
{
    const char *const index = side->store.scratch_index;
    AUTO_STRINGS present = {0};
    AUTO_STRINGS entries = {0};
    struct stat status;

    FOR_EACH_IN (edit, edits->items, edits->count) {
        const int found = look_beneath(side->root, edit->path, &status, error);
        if (found < 0)
            return found;
        if (found && (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)))
            strings_add(&present, edit->path);
    }
    if (!present.count)
        return 0;

    unlink(index);
    int r =
        git_run(IN(&side->store, .index = index, .input = &present, .nul_input = true),
                ARGUMENTS("update-index", "-z", "--add", "--remove", "--info-only", "--stdin"), NULL, error);
    if (r < 0)
        return r;
    r = git_records(IN(&side->store, .index = index), ARGUMENTS("ls-files", "-z", "--stage"), &entries,
                    error);
    FOR_EACH_IN (entry, entries.items, entries.count) {
        char *rest = NULL;
        struct version version = {(unsigned)strtoul(*entry, &rest, 8)};
        if (object_id_parse(rest + 1, &version.id))
            changes_add(out, strchr(rest, '\t') + 1, (struct version){0}, version);
    }
    return r;
}

static struct version version_in(const struct changes *files, const char *path)
{
    const struct change *const found = changes_find(files, path);
    return found ? found->new : (struct version){0};
}

/* What to write for the person's edits, and which of them conflict. */
struct update {
    struct changes edits; /* from the base */
    struct changes writes;
    struct strings held; /* sorted */
};

static void update_free(struct update *update)
{
    changes_free(&update->edits);
    changes_free(&update->writes);
    strings_free(&update->held);
}

/* git follows the agent's move to a name that is held. To write there would count that edit as lent. */
static bool writes_what_is_held(const struct update *update)
{
    FOR_EACH_IN (write, update->writes.items, update->writes.count)
        if (sorted_names_contain(&update->held, write->path))
            return true;
    return false;
}

/* Merges three ways, with trees of only the edited paths. An edit that conflicts is held, and it tries again.
 */
static int plan_merge(const struct side *side, struct update *update, struct error *error)
{
    const struct repository *const store = &side->store;
    AUTO_STRINGS paths = {0};
    AUTO_STRINGS moves = {0};
    struct object_id base, lent, draft;

    changes_list_paths(&update->edits, &paths);
    int r = tree_of_side(store, &update->edits, false, &base, error);
    if (r < 0)
        return r;
    r = tree_of_side(store, &update->edits, true, &lent, error);
    if (r < 0)
        return r;
    r = tree_refresh(store, side->root, base, &paths, &draft, error);
    if (r < 0)
        return r;
    r = trees_find_moves(store, base, lent, &moves, error);

    while (r == 0) {
        AUTO_MERGE merge = {0};
        const size_t held_before = update->held.count;

        r = trees_merge(store, base, draft, lent, &merge, error);
        if (r < 0)
            return r;
        if (!merge.conflict_count) {
            r = trees_compare(store, (struct comparison){draft, merge.tree}, &update->writes, error);
            if (r < 0 || !writes_what_is_held(update))
                return r;
            changes_free(&update->writes);
        }

        FOR_EACH_IN (conflict, merge.conflicts, merge.conflict_count)
            if (changes_find(&update->edits, conflict->path))
                strings_add(&update->held, conflict->path);
        /* So that apply can still follow a move. */
        add_other_ends(&moves, &update->held);
        /* A conflict over a folder is not named after the files that cause it. */
        if (update->held.count == held_before)
            strings_add_all(&update->held, &paths);
        names_sort(&update->held);
        r = tree_take(store, lent, base, &update->held, &lent, error);
    }
    return r;
}

/* Usually the agent has left those files alone. */
static int plan_update(const struct side *side, struct update *update, struct error *error)
{
    AUTO_CHANGES on_disk = {0};

    const int r = read_versions(side, &update->edits, &on_disk, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (edit, update->edits.items, update->edits.count) {
        const struct version now = version_in(&on_disk, edit->path);
        if (same_version(&now, &edit->old)) {
            changes_add(&update->writes, edit->path, edit->old, edit->new);
        } else if (!same_version(&now, &edit->new)) {
            changes_free(&update->writes);
            return plan_merge(side, update, error);
        }
    }
    return 0;
}

static enum swap_kind kind_of(const struct change *edit, const struct change *write)
{
    if (!write)
        return SWAP_NOTHING;
    if (write->new.mode)
        return write->old.mode ? SWAP_REPLACE : SWAP_CREATE;
    /* The agent's edits to it are on their way to another name. */
    return same_version(&write->old, &edit->old) ? SWAP_DELETE : SWAP_DELETE_LAST;
}

/* A path that needs no write leaves the plan, unless it is held: then it is never done. */
static void choose_kinds(const struct update *update, struct swaps *swaps)
{
    size_t kept = 0;

    for (size_t i = 0; i < swaps->count; i++) {
        struct swap swap = swaps->items[i];
        swap.kind = kind_of(&update->edits.items[i], changes_find(&update->writes, swap.path));
        if (swap.kind != SWAP_NOTHING || sorted_names_contain(&update->held, swap.path))
            swaps->items[kept++] = swap;
        else
            free(swap.path);
    }
    swaps->count = kept;
}

/* A file keeps the mode that the agent gave it, unless the person has changed that. */
static void keep_modes(const struct update *update, const struct swaps *swaps, const char *staged)
{
    FOR_EACH_IN (swap, swaps->items, swaps->count) {
        const struct change *const write = changes_find(&update->writes, swap->path);
        if (!write || !S_ISREG(write->new.mode) || write->old.mode != write->new.mode)
            continue;
        AUTO_FREE char *path = text_format("%s/%s", staged, swap->path);
        chmod(path, (mode_t)swap->expected.mode & ACCESSPERMS);
    }
}

static int stage(const struct side *side, const struct update *update, struct swaps *swaps,
                 struct error *error)
{
    AUTO_FREE char *staged = text_format("%s/" STAGED_FILES, swaps->staging);

    int r = swaps_begin(swaps, error);
    if (r < 0)
        return r;
    r = changes_export(&side->store, &update->writes, staged, error);
    if (r < 0)
        return r;
    keep_modes(update, swaps, staged);
    return swaps_record(swaps, error);
}

static void give_up_staging(struct side *side, struct object_id lent)
{
    struct error ignored; /* the first failure is the one to tell */

    note_largest_file(side, lent);
    side->was_full = is_volume_full(side);
    clear_swaps(side, &ignored);
}

/* merge BASE LENT MARK: brings in the person's edits, and replies with the paths where it couldn't. */
int request_merge(struct side *side, char *const words[], struct error *error)
{
    CLEANUP(update_free) struct update update = {0};
    AUTO_SWAPS swaps = checkout_swaps(side);
    AUTO_STRINGS held = {0};
    struct object_id base, lent;

    if (parse_id(words[0], &base, error) < 0 || parse_id(words[1], &lent, error) < 0)
        return -EPROTO;
    int r = clear_swaps(side, error);
    if (r < 0)
        return r;
    r = trees_compare(&side->store, (struct comparison){base, lent}, &update.edits, error);
    if (r < 0)
        return r;

    FOR_EACH_IN (edit, update.edits.items, update.edits.count)
        swaps_add(&swaps, edit->path);
    swaps_let_settle(&swaps);
    r = plan_update(side, &update, error);
    if (r < 0)
        return r;

    choose_kinds(&update, &swaps);
    swaps_lead_to(&swaps, words[2], lent, base);
    r = stage(side, &update, &swaps, error);
    if (r < 0) {
        give_up_staging(side, lent);
        return r;
    }
    r = swaps_make(&swaps, error);
    if (r < 0)
        return r;
    changes_list_paths(&update.writes, &side->lent_paths);
    r = reply(error, "ok");
    list_held(&swaps, &held);
    if (r < 0)
        return r;
    return reply_list(&held, error);
}
