#include "inside/draft/work_survey.h"

#include "inside/draft/bringing.h"
#include "inside/draft/own_history.h"
#include "inside/draft/restored.h"
#include "inside/draft/snapshot.h"
#include "lib/base/container_names.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>

#define LEFT_A_COMMIT "checkout: moving from "
#define REVERTS "This reverts commit "

int list_ignored(const struct side *side, struct strings *out, struct error *error)
{
    AUTO_STRINGS listed = {0};
    const char *folder = NULL;

    const int r =
        git_records(IN(&side->store),
                    ARGUMENTS("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"),
                    &listed, error);
    /* git names both a folder that holds only ignored files, and the files. */
    FOR_EACH_IN (path, listed.items, listed.count) {
        if (folder && starts_with(*path, folder))
            continue;
        folder = (*path)[strlen(*path) - 1] == '/' ? *path : NULL;
        strings_add(out, *path);
    }
    return r;
}

/* Names that begin with a dot are the settings and caches of programs. */
static void list_folder(const char *folder, const struct strings *passed_over, struct strings *out)
{
    AUTO_FREE struct dirent **entries = NULL;

    const int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path = text_format("%s/%s", folder, entry->d_name);
        if (entry->d_name[0] != '.' && !strings_contain(passed_over, path))
            strings_addf(out, "%s%s", path + strlen(WORKSPACE "/"), entry->d_type == DT_DIR ? "/" : "");
    }
}

int list_in_home(struct side *side, struct strings *out, struct error *error)
{
    AUTO_STRINGS passed_over = {0};

    const int r = list_worktrees(side, &passed_over, error);
    ADD_WORDS(&passed_over, CHECKOUTS, side->checkout);
    list_folder(WORKSPACE, &passed_over, out);
    list_folder(CHECKOUTS, &passed_over, out);
    list_folder(WORKSPACE CONTAINERS_HOME "/storage/volumes", &passed_over, out);
    drop_brought(side, out);
    return r;
}

static int compare_index(const struct side *side, const char *tree, struct changes *out, struct error *error)
{
    AUTO_BYTES printed = {0};

    const int r = git_run(IN(&side->own),
                          ARGUMENTS("diff-index", "--cached", "-z", "--raw", "--no-renames", tree, "--"),
                          &printed, error);
    return r < 0 ? r : changes_parse(&printed, out, error);
}

int list_only_staged(const struct side *side, struct object_id files, struct changes *out,
                     struct error *error)
{
    AUTO_STRINGS lent = {0};
    AUTO_CHANGES uncommitted = {0};
    AUTO_CHANGES not_lent = {0};
    AUTO_CHANGES not_in_files = {0};
    AUTO_STRINGS touched = {0};

    int r = history_load(side, &lent, error);
    const char *const staged = value_after(&lent, "staged");
    if (r < 0 || !staged)
        return r;
    r = compare_index(side, staged, &not_lent, error);
    if (r < 0 || !not_lent.count)
        return r;
    /* Before the first commit there is no HEAD. */
    if (compare_index(side, "HEAD", &uncommitted, error) < 0)
        r = compare_index(side, staged, &uncommitted, error);
    if (r < 0 || !uncommitted.count)
        return r;

    /* On a full volume, the agent's git can't see that tree. */
    const bool sees_files = compare_index(side, files.hex, &not_in_files, error) == 0;
    r = git_records(IN(&side->own), ARGUMENTS("diff-files", "-z", "--name-only"), &touched, error);
    FOR_EACH_IN (change, uncommitted.items, uncommitted.count)
        if (change->new.mode && changes_find(&not_lent, change->path) &&
            (!sees_files || changes_find(&not_in_files, change->path)) &&
            sorted_names_contain(&touched, change->path))
            changes_add(out, change->path, change->old, change->new);
    return r;
}

struct survey {
    struct side *side;
    struct strings lent;  /* commits */
    struct strings known; /* "^ID" for each commit whose history is lent, in HEAD, or named already */
    struct strings stashes;
    struct strings found;
    uint64_t rewinds;           /* a digest of the times that git has put files back; 0 if it never has */
    struct object_id last_lent; /* where a run last set HEAD */
};

static void survey_free(struct survey *survey)
{
    strings_free(&survey->lent);
    strings_free(&survey->known);
    strings_free(&survey->stashes);
    strings_free(&survey->found);
}

static void note_rewind(struct survey *survey, const char *event)
{
    survey->rewinds = digest_add(survey->rewinds ?: DIGEST_START, event);
}

/* Names those of the candidates, each "ID NAME", that lead to a commit which isn't known. */
static int add_unknown(struct survey *survey, const struct strings *candidates, struct error *error)
{
    AUTO_STRINGS revisions = {0};
    AUTO_STRINGS unknown = {0};

    if (!candidates->count)
        return 0;
    FOR_EACH_IN (candidate, candidates->items, candidates->count)
        strings_addf(&revisions, "%.*s", (int)strcspn(*candidate, " "), *candidate);
    strings_add_all(&revisions, &survey->known);
    const int r = git_lines(IN(&survey->side->own, .input = &revisions),
                            ARGUMENTS("rev-list", "--ignore-missing", "--stdin"), &unknown, error);
    names_sort(&unknown);
    for (size_t i = 0; i < candidates->count; i++) {
        if (!sorted_names_contain(&unknown, revisions.items[i]))
            continue;
        strings_addf(&survey->found, "work %s", strchr(candidates->items[i], ' ') + 1);
        strings_addf(&survey->known, "^%s", revisions.items[i]);
    }
    return r;
}

static int survey_refs(struct survey *survey, struct error *error)
{
    AUTO_STRINGS refs = {0};
    AUTO_STRINGS candidates = {0};

    int r = git_lines(
        IN(&survey->side->own),
        ARGUMENTS("for-each-ref",
                  "--format=%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end) %(refname)",
                  "refs/heads", "refs/tags", "refs/stash"),
        &refs, error);
    FOR_EACH_IN (line, refs.items, refs.count) {
        const int id_length = (int)strcspn(*line, " ");
        const char *const ref = *line + id_length + 1;
        if (starts_with(ref, "refs/heads/"))
            strings_addf(&candidates, "%.*s branch:%s", id_length, *line, ref + strlen("refs/heads/"));
        else if (starts_with(ref, "refs/tags/"))
            strings_addf(&candidates, "%.*s tag:%s", id_length, *line, ref + strlen("refs/tags/"));
        else
            r = git_lines(IN(&survey->side->own), ARGUMENTS("rev-list", "--walk-reflogs", "refs/stash", "--"),
                          &survey->stashes, error);
    }
    if (r < 0)
        return r;
    r = add_unknown(survey, &candidates, error);
    for (size_t i = 0; i < survey->stashes.count; i++)
        strings_addf(&survey->found, "work stash:%zu", i);
    FOR_EACH_IN (stash, survey->stashes.items, survey->stashes.count)
        note_rewind(survey, *stash);
    return r;
}

static int survey_worktree(struct survey *survey, const char *path, struct error *error)
{
    const struct side *const side = survey->side;
    AUTO_FREE char *work_tree = text_copy(path);
    struct repository there = side->own;
    AUTO_STRINGS changes = {0};
    AUTO_STRINGS candidate = {0};
    const char *const name = path_within(path, side->checkout) ? path + strlen(side->checkout) + 1 : path;

    there.git_directory = NULL;
    there.work_tree = work_tree;
    int r = git_records(IN(&there), ARGUMENTS("status", "--porcelain", "-z", "--untracked-files=normal"),
                        &changes, error);
    if (r < 0)
        return r;
    if (changes.count) {
        strings_addf(&survey->found, "work worktree:%s", name);
        return 0;
    }
    struct object_id head;
    r = git_object(IN(&there, .may_say_no = true), ARGUMENTS("rev-parse", "-q", "--verify", "HEAD"), &head,
                   error);
    if (r != 0)
        return r < 0 ? r : 0;
    /* Its branch, if it has one, is named too. */
    const size_t known = survey->known.count;
    strings_addf(&candidate, "%s worktree:%s", head.hex, name);
    r = add_unknown(survey, &candidate, error);
    if (survey->known.count > known)
        names_remove(&survey->known, survey->known.items[known]);
    return r;
}

/* Their commits are still there. Those on a branch are named already. */
static int survey_gone_worktrees(struct survey *survey, struct error *error)
{
    AUTO_STRINGS gone = {0};
    AUTO_STRINGS heads = {0};

    const int r = list_gone_worktrees(survey->side, &gone, error);
    FOR_EACH_IN (entry, gone.items, gone.count) {
        const int id_length = (int)strcspn(*entry, " ");
        strings_addf(&survey->found, "work gone-worktree:%s", *entry + id_length + 1);
        strings_addf(&heads, "%.*s commit:%.12s", id_length, *entry, *entry);
    }
    return r < 0 ? r : add_unknown(survey, &heads, error);
}

/* Each line is "ID MESSAGE", the latest first. A commit on a detached HEAD is found nowhere else. */
static int survey_reflog(struct survey *survey, struct error *error)
{
    AUTO_STRINGS lines = {0};
    AUTO_STRINGS left = {0};
    struct object_id id;
    const char *found_by_run = NULL; /* where HEAD was, when the next run moved it on */

    const int r =
        git_lines(IN(&survey->side->own),
                  ARGUMENTS("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"),
                  &lines, error);
    for (size_t i = 0; i < lines.count; i++) {
        const size_t id_length = strcspn(lines.items[i], " ");
        const char *const message = lines.items[i] + id_length + 1;
        const bool has_moved =
            i + 1 < lines.count && strncmp(lines.items[i], lines.items[i + 1], id_length) != 0;

        if (starts_with(message, "reset:") || (starts_with(message, LEFT_A_COMMIT) && has_moved))
            note_rewind(survey, lines.items[i]);
        if (!*survey->last_lent.hex && equal(message, MOVED_BY_A_RUN))
            object_id_parse(lines.items[i], &survey->last_lent);
        if (starts_with(message, LEFT_A_COMMIT) && object_id_parse(message + strlen(LEFT_A_COMMIT), &id))
            strings_addf(&left, "%s commit:%.12s", id.hex, id.hex);
        if (equal(message, MOVED_BY_A_RUN)) {
            if (found_by_run && strncmp(found_by_run, lines.items[i], id_length) != 0)
                strings_add(&survey->found, "behind yes");
            found_by_run = i + 1 < lines.count ? lines.items[i + 1] : NULL;
        }
        /* A run moves HEAD on from where the agent had gone back to, and leaves the files as they are. */
        if (has_moved && equal(message, MOVED_BY_A_RUN) &&
            !equal(lines.items[i + 1] + id_length + 1, MOVED_BY_A_RUN))
            strings_addf(&survey->found, "origin %.*s", (int)id_length, lines.items[i + 1]);
    }
    return r < 0 ? r : add_unknown(survey, &left, error);
}

/* The person's commits that the files may have gone back to. */
static int survey_origins(struct survey *survey, struct object_id head, struct error *error)
{
    const struct repository *const own = &survey->side->own;
    AUTO_STRINGS revisions = {0};
    AUTO_STRINGS lines = {0};
    struct object_id id;

    if (!survey->lent.count || equal(head.hex, survey->lent.items[survey->lent.count - 1]))
        return 0;
    int r =
        git_object(IN(own, .may_say_no = true),
                   ARGUMENTS("merge-base", head.hex, survey->lent.items[survey->lent.count - 1]), &id, error);
    if (r == 0)
        strings_addf(&survey->found, "origin %s", id.hex);

    strings_add(&revisions, head.hex);
    FOR_EACH_IN (commit, survey->lent.items, survey->lent.count)
        strings_addf(&revisions, "^%s", *commit);
    if (r >= 0)
        r = git_lines(IN(own, .input = &revisions), ARGUMENTS("rev-list", "--stdin", "--format=%b"), &lines,
                      error);
    FOR_EACH_IN (line, lines.items, lines.count) {
        if (!starts_with(*line, REVERTS) || !object_id_parse(*line + strlen(REVERTS), &id))
            continue;
        AUTO_FREE char *parent = text_format("%s^", id.hex);
        if (git_object(IN(own, .may_say_no = true), ARGUMENTS("rev-parse", "-q", "--verify", parent), &id,
                       error) == 0)
            strings_addf(&survey->found, "origin %s", id.hex);
    }
    return r;
}

static int survey_rewinds(struct survey *survey, struct object_id head, struct error *error)
{
    if (!survey->rewinds)
        return 0;
    strings_addf(&survey->found, "rewound %016" PRIx64, survey->rewinds);
    if (!*head.hex || !*survey->last_lent.hex || same_object(&head, &survey->last_lent))
        return 0;
    const int r =
        git_run(IN(&survey->side->own, .may_say_no = true),
                ARGUMENTS("merge-base", "--is-ancestor", survey->last_lent.hex, head.hex), NULL, error);
    if (r > 0)
        strings_add(&survey->found, "behind yes");
    return r < 0 ? r : 0;
}

/* A file that the agent has settled, and not yet staged, is unmerged too. So git looks for the markers. */
static int survey_unsettled(struct survey *survey, struct error *error)
{
    const struct repository *const own = &survey->side->own;
    AUTO_STRINGS unmerged = {0};
    AUTO_STRINGS marked = {0};

    int r = git_records(IN(own), ARGUMENTS("ls-files", "-z", "--unmerged"), &unmerged, error);
    if (r < 0 || !unmerged.count)
        return r;
    r = git_records(IN(own, .may_say_no = true), ARGUMENTS("grep", "-z", "-l", "--no-color", "^<<<<<<< "),
                    &marked, error);
    names_sort(&marked);
    FOR_EACH_IN (entry, unmerged.items, unmerged.count) {
        const char *const tab = strchr(*entry, '\t');
        if (tab && sorted_names_contain(&marked, tab + 1))
            strings_addf(&survey->found, "unsettled %s", tab + 1);
    }
    return r < 0 ? r : 0;
}

static int survey_repository(struct survey *survey, struct object_id base, struct object_id files,
                             struct error *error)
{
    AUTO_STRINGS worktrees = {0};
    AUTO_STRINGS restored = {0};
    AUTO_CHANGES staged = {0};
    struct object_id head = {""};

    int r = git_object(IN(&survey->side->own, .may_say_no = true),
                       ARGUMENTS("rev-parse", "-q", "--verify", "HEAD"), &head, error);
    if (r < 0)
        return r;
    r = list_worktrees(survey->side, &worktrees, error);
    FOR_EACH_IN (commit, survey->lent.items, survey->lent.count)
        strings_addf(&survey->known, "^%s", *commit);
    if (*head.hex)
        strings_addf(&survey->known, "^%s", head.hex);

    for (size_t i = 0; i < worktrees.count && r == 0; i++)
        r = survey_worktree(survey, worktrees.items[i], error);
    if (r < 0)
        return r;
    r = survey_refs(survey, error);
    if (r < 0)
        return r;
    r = survey_gone_worktrees(survey, error);
    if (r < 0)
        return r;
    if (*head.hex)
        r = survey_reflog(survey, error);
    if (r < 0)
        return r;
    if (*head.hex)
        r = survey_origins(survey, head, error);
    if (r < 0)
        return r;
    r = survey_rewinds(survey, head, error);
    if (r < 0)
        return r;
    r = list_restored(survey->side, base, files, &survey->stashes, &restored, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (path, restored.items, restored.count)
        strings_addf(&survey->found, "restored %s", *path);
    if (!same_object(&base, &files))
        r = survey_unsettled(survey, error);
    if (r < 0)
        return r;
    r = list_only_staged(survey->side, files, &staged, error);
    if (staged.count)
        strings_add(&survey->found, "work staged:index");
    return r;
}

/*
 * survey BASE FILES, and a list of the commits that were lent, the latest last. The reply's list has:
 *   work KIND:NAME
 *   origin ID          a commit that the files may have gone back to
 *   rewound DIGEST     git has put files back, as stash and reset do; the digest changes each time
 *   behind yes         and HEAD lacks commits that it was lent, or did when a run moved it on
 *   restored PATH      it has put that one back, as restore does, or has taken it away
 *   unsettled PATH     a merge has stopped, and left conflict markers there
 *   unreadable WHY     so there may be more
 */
int request_survey(struct side *side, char *const words[], struct error *error)
{
    CLEANUP(survey_free) struct survey survey = {side};
    AUTO_STRINGS asked = {0};
    AUTO_STRINGS ignored = {0};
    AUTO_STRINGS in_home = {0};
    struct object_id base, files;

    int r = parse_id(words[0], &base, error);
    if (r < 0)
        return r;
    r = parse_id(words[1], &files, error);
    if (r < 0)
        return r;
    r = read_list(&asked, error);
    if (r < 0)
        return r;
    r = git_present(&side->store, &asked, &survey.lent, error);
    if (r < 0)
        return r;
    r = list_ignored(side, &ignored, error);
    if (r < 0)
        return r;

    if (open_own_repository(side) && survey_repository(&survey, base, files, error) < 0)
        strings_addf(&survey.found, "unreadable %s", error->text);
    list_in_home(side, &in_home, error); /* it fails only as the repository has */
    FOR_EACH_IN (path, ignored.items, ignored.count)
        strings_addf(&survey.found, "work ignored:%s", *path);
    FOR_EACH_IN (path, in_home.items, in_home.count)
        strings_addf(&survey.found, "work home:%s", *path);
    names_sort(&survey.found);

    r = reply(error, "ok");
    if (r < 0)
        return r;
    return reply_list(&survey.found, error);
}
