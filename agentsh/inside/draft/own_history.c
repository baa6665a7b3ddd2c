/*
 * The request's list has these items:
 *   commit ID, staged TREE, branch NAME     the person's HEAD and index; a branch only if there is one
 *   ref NAME ID, symref NAME TARGET         the tags and branches that are lent
 *   setting KEY VALUE, ignore LINE, shallow ID
 *   hidden PATH                             tracked, but not in the draft
 *   filter NAME, pair COMMITTED RAW         a filter such as lfs, and what it has made of each file
 * Every step can be repeated, and the digest is written last.
 */
#include "inside/draft/own_history.h"

#include "lib/base/container_names.h"
#include "lib/cli/cli.h"

#include <fcntl.h>
#include <fts.h>

#define LIST_FILE "history"
#define DIGEST_FILE "history-digest"
#define UNFINISHED_FILE "history-unfinished"
#define LENT_REF "refs/lent"
#define DIVERGED 1

struct set_up {
    struct side *side;
    const struct repository *own;
    struct strings now, before; /* the latter is sorted */
    bool is_fresh;
};

static void set_up_free(struct set_up *set_up)
{
    strings_free(&set_up->now);
    strings_free(&set_up->before);
}

bool open_own_repository(struct side *side)
{
    AUTO_BYTES settings = {0};
    struct error ignored; /* the next git says so too */

    if (faccessat(side->root, ".git", F_OK, 0) < 0)
        return false;
    if (side->own.work_tree)
        return true;
    side->own = (struct repository){text_format("%s/.git", side->checkout), text_copy(side->checkout), true,
                                    text_format("%s/own-index", side->scratch)};
    strings_add(&side->own.variables, "GIT_OPTIONAL_LOCKS=0");
    if (git_run(IN(&side->own), ARGUMENTS("config", "-z", "--list"), &settings, &ignored) == 0)
        repository_disable_hooks(&side->own, &settings);
    /* What we have git write is no sign that the agent has put a file back: see put_back.h. */
    ADD_WORDS(&side->own.options, "-c", "core.attributesFile=/dev/null");
    /* A container's users are the agent too, but git would refuse a worktree that one of them has taken. */
    if (access(SANDBOX_IDS, F_OK) == 0)
        ADD_WORDS(&side->own.options, "-c", "safe.directory=*");
    return true;
}

char *history_digest(const struct side *side)
{
    AUTO_FREE char *path = mirror_file(side, DIGEST_FILE);
    AUTO_STRINGS digest = {0};
    struct error ignored; /* then it is set up again */

    if (faccessat(side->root, ".git", F_OK, 0) == 0)
        list_load(path, &digest, &ignored);
    return text_copy(digest.count && *digest.items[0] ? digest.items[0] : NO_VALUE);
}

int history_load(const struct side *side, struct strings *out, struct error *error)
{
    AUTO_FREE char *path = mirror_file(side, LIST_FILE);
    return list_load(path, out, error);
}

static int save_values(const struct set_up *set_up, const char *word, const char *folder, const char *name,
                       struct error *error)
{
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    AUTO_STRINGS lines = {0};

    names_add_values(&lines, &set_up->now, word);
    return list_save(path, &lines, '\n', error);
}

static int set(const struct set_up *set_up, const char *key, const char *value, struct error *error)
{
    return git_run(IN(set_up->own), ARGUMENTS("config", "--replace-all", "--", key, value), NULL, error);
}

/* It is made aside, so that a kill leaves no half of one. */
static int make_repository(struct set_up *set_up, struct error *error)
{
    struct side *const side = set_up->side;
    const char *const user = getenv("USER");
    const char *const branch = value_after(&set_up->now, "branch");
    const char *const staged = value_after(&set_up->now, "staged");
    AUTO_FREE char *aside = mirror_file(side, "new-repository");
    CLEANUP(repository_free)
    struct repository new = {text_format("%s/.git", aside), text_copy(side->checkout), true};
    AUTO_FREE char *address = text_format("%s@localhost", user);
    AUTO_FREE char *known = mirror_file(side, "index");
    AUTO_FREE char *index = text_format("%s/index", new.git_directory);
    AUTO_FREE char *alternates = text_format("%s/objects/info/alternates", new.git_directory);
    AUTO_FREE char *objects = mirror_file(side, "objects");
    struct object_id tree;

    int r = parse_id(staged, &tree, error);
    if (r < 0)
        return r;
    r = remove_recursively(aside, false, error);
    if (r < 0)
        return r;
    r = git_run(IN(&(struct repository){.is_store = true}),
                ARGUMENTS("init", "-q",
                          strlen(tree.hex) > 40 ? "--object-format=sha256" : "--object-format=sha1",
                          "--initial-branch", branch ? branch : "main", aside),
                NULL, error);
    if (r < 0)
        return r;
    r = list_save(alternates, &(struct strings){&objects, 1}, '\n', error);
    if (r < 0)
        return r;
    r = git_run(IN(&new), ARGUMENTS("config", "user.name", user), NULL, error);
    if (r < 0)
        return r;
    r = git_run(IN(&new), ARGUMENTS("config", "user.email", address), NULL, error);
    /* The mirror's index knows that the files are fresh, which saves git from reading them all. */
    if (r < 0)
        return r;
    if (access(known, F_OK) == 0)
        r = index_copy(known, index, error);
    if (r < 0)
        return r;
    r = git_run(IN(&new), ARGUMENTS("read-tree", "--reset", "-i", tree.hex), NULL, error);
    if (r < 0)
        return r;

    if (renameat(AT_FDCWD, new.git_directory, side->root, ".git") < 0)
        return fail_errno(error, "can't make %s/.git", side->checkout);
    rmdir(aside);
    set_up->is_fresh = true;
    strings_free(&set_up->before);
    return 0;
}

/* Only after a set-up that was cut short, whose git may have been killed. */
static void remove_locks(const struct set_up *set_up)
{
    FTS *const walk =
        must(fts_open((char *[]){set_up->own->git_directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL));

    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_level == 1 && entry->fts_info == FTS_D && !equal(entry->fts_name, "refs"))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && name_matches("*.lock", entry->fts_name))
            unlink(entry->fts_path);
    }
    fts_close(walk);
}

/* Those that the last set-up lacked. */
static void list_new_values(const struct set_up *set_up, const char *word, struct strings *out)
{
    AUTO_STRINGS values = {0};

    names_add_values(&values, &set_up->now, word);
    FOR_EACH_IN (value, values.items, values.count) {
        AUTO_FREE char *item = text_format("%s %s", word, *value);
        if (!sorted_names_contain(&set_up->before, item))
            strings_add(out, *value);
    }
}

/* Cuts "FIRST REST" in two, and returns the rest. */
static const char *split_off(char *text)
{
    char *const blank = strchrnul(text, ' ');

    if (!*blank)
        return blank;
    *blank = '\0';
    return blank + 1;
}

static int change_settings(const struct set_up *set_up, struct error *error)
{
    AUTO_FREE char *program = text_format(DRAFT_PROGRAM " filter %s", set_up->side->folder);
    AUTO_STRINGS settings = {0};
    AUTO_STRINGS filters = {0};
    int r = 0;

    list_new_values(set_up, "setting", &settings);
    for (size_t i = 0; i < settings.count && r == 0; i++) {
        const char *const value = split_off(settings.items[i]);
        r = set(set_up, settings.items[i], value, error);
    }
    list_new_values(set_up, "filter", &filters);
    for (size_t i = 0; i < filters.count && r == 0; i++) {
        AUTO_FREE char *key = text_format("filter.%s.process", filters.items[i]);
        r = set(set_up, key, program, error);
    }
    return r;
}

/* Earlier pairs stay, for the commits that were lent before. */
static int add_pairs(const struct set_up *set_up, struct error *error)
{
    AUTO_FREE char *path = mirror_file(set_up->side, FILTER_PAIRS_FILE);
    AUTO_STRINGS pairs = {0};
    AUTO_STRINGS table = {0};

    list_new_values(set_up, "pair", &pairs);
    if (!pairs.count)
        return 0;
    const int r = list_load(path, &table, error);
    FOR_EACH_IN (committed, pairs.items, pairs.count) {
        const char *const raw = split_off(*committed);
        strings_addf(&table, "clean %s %s", raw, *committed);
        strings_addf(&table, "smudge %s %s", *committed, raw);
    }
    names_sort(&table);
    return r < 0 ? r : list_save(path, &table, '\0', error);
}

/* `out` stays empty if there is no such thing. */
static int resolve(const struct set_up *set_up, const char *name, struct object_id *out, struct error *error)
{
    const int r = git_object(IN(set_up->own, .may_say_no = true),
                             ARGUMENTS("rev-parse", "-q", "--verify", name), out, error);
    return r < 0 ? r : 0;
}

static bool leads_to(const struct set_up *set_up, struct object_id earlier, struct object_id later)
{
    struct error ignored;
    return git_run(IN(set_up->own, .may_say_no = true),
                   ARGUMENTS("merge-base", "--is-ancestor", earlier.hex, later.hex), NULL, &ignored) == 0;
}

static bool is_as_lent(const struct set_up *set_up, const char *ref, const char *id)
{
    AUTO_FREE char *item = text_format("ref %s %s", ref, id);
    return sorted_names_contain(&set_up->before, item);
}

static bool has_changed(const struct set_up *set_up, const char *word)
{
    const char *const now = value_after(&set_up->now, word), *const before =
                                                                 value_after(&set_up->before, word);
    return now && before ? !equal(now, before) : now != before;
}

/* What the agent has staged stays so, but at the paths where the person's index has changed. */
static int follow_index(const struct set_up *set_up, struct object_id head, struct object_id lent,
                        struct error *error)
{
    const char *const staged_before = value_after(&set_up->before, "staged");
    AUTO_CHANGES changes = {0};
    struct object_id staged, from = head;

    int r = parse_id(value_after(&set_up->now, "staged"), &staged, error);
    if (r < 0 || set_up->is_fresh)
        return r;
    if (staged_before && same_object(&head, &lent))
        object_id_parse(staged_before, &from);
    if (!*from.hex)
        return git_run(IN(set_up->own), ARGUMENTS("read-tree", "--reset", "-i", staged.hex), NULL, error);
    r = trees_compare(set_up->own, (struct comparison){from, staged}, &changes, error);
    return r < 0 ? r : index_edit(set_up->own, NULL, &changes, error);
}

/* Goes to the person's branch if they have gone to another, unless the agent has commits on that. */
static int move_head(const struct set_up *set_up, const char *ref, struct object_id commit,
                     struct error *error)
{
    const bool has_switched = set_up->is_fresh || (set_up->before.count && has_changed(set_up, "branch"));
    struct object_id tip = {""};
    int r = 0;

    if (has_switched && ref && !set_up->is_fresh) {
        r = resolve(set_up, ref, &tip, error);
        if (r == 0 && (!*tip.hex || is_as_lent(set_up, ref, tip.hex) || leads_to(set_up, tip, commit)))
            r = git_run(IN(set_up->own), ARGUMENTS("symbolic-ref", "HEAD", ref), NULL, error);
    }
    if (r < 0 || !*commit.hex)
        return r;
    if (has_switched && !ref)
        return git_run(IN(set_up->own),
                       ARGUMENTS("update-ref", "-m", MOVED_BY_A_RUN, "--no-deref", "HEAD", commit.hex), NULL,
                       error);
    return git_run(IN(set_up->own), ARGUMENTS("update-ref", "-m", MOVED_BY_A_RUN, "HEAD", commit.hex), NULL,
                   error);
}

/* Returns DIVERGED if HEAD has to stay, as the agent has moved it. */
static int follow_person(const struct set_up *set_up, struct error *error)
{
    const char *const branch = value_after(&set_up->now, "branch");
    const char *const commit_word = value_after(&set_up->now, "commit");
    AUTO_FREE char *ref = branch ? text_format("refs/heads/%s", branch) : NULL;
    AUTO_STRINGS current = {0};
    struct object_id commit = {""}, head = {""}, lent = {""};

    int r = commit_word ? parse_id(commit_word, &commit, error) : 0;
    if (r < 0)
        return r;
    if (!set_up->is_fresh) {
        if (resolve(set_up, "HEAD", &head, error) < 0 || resolve(set_up, LENT_REF, &lent, error) < 0 ||
            git_lines(IN(set_up->own, .may_say_no = true), ARGUMENTS("symbolic-ref", "-q", "HEAD"), &current,
                      error) < 0)
            return -EIO;
    }
    if (r < 0)
        return r;

    const bool can_follow = !*head.hex || same_object(&head, &lent) || same_object(&head, &commit) ||
                            (ref && strings_contain(&current, ref) && leads_to(set_up, head, commit));
    const bool has_news =
        !same_object(&commit, &lent) || has_changed(set_up, "staged") || has_changed(set_up, "branch");
    if (can_follow && has_news && (same_object(&head, &lent) || !same_object(&commit, &lent))) {
        r = follow_index(set_up, head, lent, error);
        if (r < 0)
            return r;
        r = move_head(set_up, ref, commit, error);
    }
    if (r < 0 || !*commit.hex || same_object(&commit, &lent))
        return r;
    r = git_run(IN(set_up->own), ARGUMENTS("update-ref", LENT_REF, commit.hex), NULL, error);
    if (r < 0)
        return r;
    return can_follow ? 0 : DIVERGED;
}

/* A branch that is checked out, or that the agent has moved, stays where it is. */
static int update_refs(const struct set_up *set_up, struct error *error)
{
    AUTO_STRINGS refs = {0};
    AUTO_STRINGS branches = {0};
    AUTO_STRINGS commands = {0};

    list_new_values(set_up, "ref", &refs);
    if (!refs.count)
        return 0;
    const int r =
        git_lines(IN(set_up->own),
                  ARGUMENTS("for-each-ref",
                            "--format=%(refname) %(if)%(worktreepath)%(then)busy%(else)%(objectname)%(end)",
                            "refs/heads"),
                  &branches, error);
    if (r < 0)
        return r;
    names_sort(&branches);
    FOR_EACH_IN (ref, refs.items, refs.count) {
        const char *const id = split_off(*ref);
        AUTO_FREE char *start = text_format("%s ", *ref);
        const char *const tip = sorted_names_after(&branches, start);
        if (!tip || is_as_lent(set_up, *ref, tip))
            strings_addf(&commands, "update %s %s", *ref, id);
    }
    if (commands.count && git_run(IN(set_up->own, .input = &commands),
                                  ARGUMENTS("update-ref", "-m", MOVED_BY_A_RUN, "--stdin"), NULL, error) < 0)
        complain("the other branches and tags are as before: %s", error->text);
    return 0;
}

static int update_symbolic_refs(const struct set_up *set_up, struct error *error)
{
    AUTO_STRINGS refs = {0};
    int r = 0;

    list_new_values(set_up, "symref", &refs);
    for (size_t i = 0; i < refs.count && r == 0; i++) {
        const char *const target = split_off(refs.items[i]);
        r = git_run(IN(set_up->own), ARGUMENTS("symbolic-ref", refs.items[i], target), NULL, error);
    }
    return r;
}

static int flag_paths(const struct set_up *set_up, const char *flag, const struct strings *paths,
                      struct error *error)
{
    if (!paths->count)
        return 0;
    return git_run(IN(set_up->own, .input = paths, .nul_input = true),
                   ARGUMENTS("update-index", "-z", flag, "--stdin"), NULL, error);
}

/* Files that the draft lacks shouldn't look like deletions to commit. */
static int hide_from_status(const struct set_up *set_up, struct error *error)
{
    const bool may_have_hidden =
        set_up->before.count ? value_after(&set_up->before, "hidden") != NULL : !set_up->is_fresh;
    AUTO_STRINGS hidden = {0};
    AUTO_STRINGS entries = {0};
    AUTO_STRINGS to_hide = {0};
    AUTO_STRINGS to_show = {0};

    names_add_values(&hidden, &set_up->now, "hidden");
    if (!hidden.count && !may_have_hidden)
        return 0;
    names_sort(&hidden);

    int r = git_records(IN(set_up->own), ARGUMENTS("ls-files", "-z", "-t"), &entries, error);
    FOR_EACH_IN (entry, entries.items, entries.count) {
        const bool is_wanted = sorted_names_contain(&hidden, *entry + 2);
        if (**entry == (is_wanted ? 'H' : 'S'))
            strings_add(is_wanted ? &to_hide : &to_show, *entry + 2);
    }
    if (r < 0)
        return r;
    r = flag_paths(set_up, "--no-skip-worktree", &to_show, error);
    if (r < 0)
        return r;
    return flag_paths(set_up, "--skip-worktree", &to_hide, error);
}

static int write_plain_files(const struct set_up *set_up, struct error *error)
{
    const char *const folders[] = {set_up->side->mirror, set_up->own->git_directory};

    FOR_EACH (folder, folders) {
        int r = save_values(set_up, "ignore", *folder, "info/exclude", error);
        if (r == 0 && value_after(&set_up->now, "shallow"))
            r = save_values(set_up, "shallow", *folder, "shallow", error);
        if (r < 0)
            return r;
    }
    return add_pairs(set_up, error);
}

static int carry_out(struct set_up *set_up, bool was_cut_short, struct error *error)
{
    int r = open_own_repository(set_up->side) ? 0 : make_repository(set_up, error);
    if (r < 0)
        return r;
    open_own_repository(set_up->side);
    if (was_cut_short)
        remove_locks(set_up);

    r = write_plain_files(set_up, error);
    if (r < 0)
        return r;
    r = change_settings(set_up, error);
    if (r < 0)
        return r;
    const int outcome = follow_person(set_up, error);
    if (outcome < 0)
        return outcome;
    r = update_refs(set_up, error);
    if (r < 0)
        return r;
    r = update_symbolic_refs(set_up, error);
    if (r < 0)
        return r;
    r = hide_from_status(set_up, error);
    if (r < 0)
        return r;
    return outcome;
}

/* history DIGEST, and the list: "ok", or "diverged". */
int request_history(struct side *side, char *const words[], struct error *error)
{
    CLEANUP(set_up_free) struct set_up set_up = {side, &side->own};
    AUTO_FREE char *list = mirror_file(side, LIST_FILE);
    AUTO_FREE char *digest = mirror_file(side, DIGEST_FILE);
    AUTO_FREE char *unfinished = mirror_file(side, UNFINISHED_FILE);
    const bool was_cut_short = access(unfinished, F_OK) == 0;
    AUTO_STRINGS new_digest = {0};

    int r = read_list(&set_up.now, error);
    if (r < 0)
        return r;
    r = history_load(side, &set_up.before, error);
    names_sort(&set_up.before);
    strings_add(&new_digest, words[0]);
    if (r < 0)
        return r;
    r = list_save(unfinished, &new_digest, '\0', error);
    if (r < 0)
        return r;
    unlink(digest);

    const int outcome = carry_out(&set_up, was_cut_short, error);
    r = outcome < 0 ? outcome : list_save(list, &set_up.now, '\0', error);
    if (r < 0)
        return r;
    if (rename(unfinished, digest) < 0)
        return fail_errno(error, "can't write %s", digest);
    return reply(error, outcome == DIVERGED ? "diverged" : "ok");
}
