#include "agentdraft/lend/screening.h"

#include "agentdraft/lend/content_search.h"
#include "lib/cli/display.h"
#include "lib/host/host_files.h"
#include "lib/secrets/secret_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <search.h>

#define ANSWERS_FOLDER ".answers"
#define BY_NAME "by its name"

void screening_free(struct screening *screening)
{
    strings_free(&screening->withheld_edits);
    strings_free(&screening->committed);
}

static void note_committed(struct screening *screening, const char *path, const char *secret, const char *why)
{
    strings_addf(&screening->committed, "%016" PRIx64 " %s//%s",
                 digest_add(digest_add(DIGEST_START, path), secret), path, why);
}

/* A file that may hold a secret, in the three versions that matter. */
enum suspect_version {
    ON_DISK,
    IN_BASE,
    IN_HEAD,
    VERSION_COUNT
};

struct suspect {
    const char *path;
    bool has_secret_name;
    struct version versions[VERSION_COUNT];
    const struct findings *findings[VERSION_COUNT];
};

struct suspects {
    struct suspect *items;
    size_t count;
};

static void suspects_free(struct suspects *suspects)
{
    free(suspects->items);
}

static void list_suspects(const struct draft *draft, const struct project *project,
                          const struct changes *news, const struct changes *uncommitted, struct suspects *out)
{
    FOR_EACH_IN (change, news->items, news->count) {
        if (!S_ISREG(change->new.mode) || strings_contain(&draft->includes, change->path))
            continue;
        const struct change *const edit = changes_find(uncommitted, change->path);
        const bool has_secret_name = name_looks_secret(change->path);
        if (edit || has_secret_name || file_may_hold_secret(project->root, change->path))
            *APPEND(out->items, out->count) = (struct suspect){
                change->path, has_secret_name, {change->new, change->old, edit ? edit->old : change->new}};
    }
}

static bool is_suspicious(const struct suspect *suspect)
{
    return suspect->has_secret_name || suspect->findings[ON_DISK]->kind;
}

static bool needs_search(const struct suspect *suspect, enum suspect_version which)
{
    return S_ISREG(suspect->versions[which].mode) && (which == ON_DISK || is_suspicious(suspect));
}

static int search_versions(const struct draft *draft, struct suspects *suspects, enum suspect_version which,
                           struct findings_list *out, struct error *error)
{
    static const struct findings nothing = {0};
    AUTO_STRINGS ids = {0};
    size_t next = 0;

    FOR_EACH_IN (suspect, suspects->items, suspects->count)
        if (needs_search(suspect, which))
            strings_add(&ids, suspect->versions[which].id.hex);
    const int r = search_objects(&draft->store, &ids, out, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (suspect, suspects->items, suspects->count)
        suspect->findings[which] = needs_search(suspect, which) ? &out->items[next++] : &nothing;
    return 0;
}

/* In a file such as .env, any edit may be a password. */
static bool has_uncommitted_secret(const struct suspect *suspect)
{
    const struct findings *const now = suspect->findings[ON_DISK], *const committed =
                                                                       suspect->findings[IN_HEAD];

    if (same_object(&suspect->versions[ON_DISK].id, &suspect->versions[IN_HEAD].id))
        return false;
    if (suspect->has_secret_name && (!now->digest || now->digest != committed->digest))
        return true;
    FOR_EACH_IN (secret, now->secrets.items, now->secrets.count)
        if (!sorted_names_contain(&committed->secrets, *secret) &&
            !sorted_names_contain(&suspect->findings[IN_BASE]->secrets, *secret))
            return true;
    return false;
}

/* What the draft has already needs no question. */
static void note_what_is_lent(const struct suspect *suspect, const struct findings *lent,
                              struct screening *out)
{
    const struct findings *const known = suspect->findings[IN_BASE];

    FOR_EACH_IN (secret, lent->secrets.items, lent->secrets.count)
        if (!sorted_names_contain(&known->secrets, *secret))
            note_committed(out, suspect->path, *secret, lent->kind);
    if (suspect->has_secret_name && lent->is_file && !lent->is_harmless &&
        (!known->is_file || known->is_harmless))
        note_committed(out, suspect->path, "", lent->kind ? lent->kind : BY_NAME);
}

static void judge(const struct suspect *suspect, struct selection *selection, struct changes *edits,
                  struct screening *out)
{
    if (!has_uncommitted_secret(suspect)) {
        note_what_is_lent(suspect, suspect->findings[ON_DISK], out);
        return;
    }
    const enum suspect_version older = suspect->versions[IN_BASE].mode ? IN_BASE : IN_HEAD;
    const struct version version =
        suspect->versions[older].mode == MODE_SUBMODULE ? (struct version){0} : suspect->versions[older];

    changes_add(edits, suspect->path, suspect->versions[ON_DISK], version);
    strings_add(version.mode ? &out->withheld_edits : &selection->secrets, suspect->path);
    note_what_is_lent(suspect, suspect->findings[older], out);
}

/* Of the person's HEAD, the files that differ from the last HEAD that was lent, or all if none was. */
static int list_newly_committed(const struct draft *draft, const struct project *project, struct changes *out,
                                struct error *error)
{
    struct object_id last;
    struct error ignored; /* the project has pruned it */

    if (draft->commits.count && object_id_parse(draft->commits.items[draft->commits.count - 1], &last) &&
        trees_compare(&draft->store, (struct comparison){last, project->head}, out, &ignored) == 0)
        return 0;
    const int r = tree_empty(&draft->store, &last, error);
    return r < 0 ? r : trees_compare(&draft->store, (struct comparison){last, project->head}, out, error);
}

/* A key that the person has taken out of a file, but not out of the commit, is in the agent's first git diff.
 */
static int screen_last_commit(const struct draft *draft, const struct project *project,
                              const struct changes *uncommitted, struct screening *out, struct error *error)
{
    AUTO_CHANGES committed = {0};
    AUTO_STRINGS ids = {0};
    AUTO_STRINGS paths = {0};
    AUTO_FINDINGS findings = {0};

    int r = uncommitted->count ? list_newly_committed(draft, project, &committed, error) : 0;
    if (r < 0)
        return r;
    FOR_EACH_IN (edit, uncommitted->items, uncommitted->count) {
        if (!S_ISREG(edit->old.mode) || !changes_find(&committed, edit->path) ||
            strings_contain(&draft->includes, edit->path))
            continue;
        strings_add(&ids, edit->old.id.hex);
        strings_add(&paths, edit->path);
    }
    r = search_objects(&draft->store, &ids, &findings, error);
    for (size_t i = 0; i < paths.count && r == 0; i++) {
        const struct findings *const found = &findings.items[i];
        /* One that still holds a secret is judged as a file. */
        if (!found->kind || (S_ISREG(changes_find(uncommitted, paths.items[i])->new.mode) &&
                             file_may_hold_secret(project->root, paths.items[i])))
            continue;
        AUTO_FREE char *why = text_format("%s, in your last commit", found->kind);
        FOR_EACH_IN (secret, found->secrets.items, found->secrets.count)
            note_committed(out, paths.items[i], *secret, why);
    }
    return r;
}

int screen_files(const struct draft *draft, const struct project *project, struct selection *selection,
                 struct object_id *files, struct screening *out, struct error *error)
{
    const struct repository *const store = &draft->store;
    CLEANUP(suspects_free) struct suspects suspects = {0};
    AUTO_GIT_JOB finding_news = {0};
    AUTO_CHANGES news = {0};
    AUTO_CHANGES uncommitted = {0};
    AUTO_CHANGES edits = {0};
    AUTO_FINDINGS on_disk = {0};
    AUTO_FINDINGS in_base = {0};
    AUTO_FINDINGS in_head = {0};
    struct findings_list *const lists[] = {[ON_DISK] = &on_disk, [IN_BASE] = &in_base, [IN_HEAD] = &in_head};
    struct object_id base = draft->base, head = project->head;
    const bool has_new_commit =
        draft->has_history && *head.hex && !strings_contain(&draft->commits, head.hex);

    if (same_object(&base, files) && !has_new_commit)
        return 0;
    int r = *base.hex ? 0 : tree_empty(store, &base, error);
    if (r < 0)
        return r;
    if (!*head.hex)
        r = tree_empty(store, &head, error);
    if (r < 0)
        return r;
    r = comparison_start(store, (struct comparison){base, *files}, &finding_news, error);
    if (r < 0)
        return r;
    r = trees_compare(store, (struct comparison){head, *files}, &uncommitted, error);
    if (r < 0)
        return r;
    r = comparison_finish(&finding_news, &news, error);
    if (r < 0)
        return r;
    if (has_new_commit)
        r = screen_last_commit(draft, project, &uncommitted, out, error);
    if (r < 0)
        return r;

    list_suspects(draft, project, &news, &uncommitted, &suspects);
    for (enum suspect_version which = ON_DISK; which < VERSION_COUNT; which++) {
        r = search_versions(draft, &suspects, which, lists[which], error);
        if (r < 0)
            return r;
    }
    /* Such a file came from the draft, and stays there as it was. */
    FOR_EACH_IN (change, news.items, news.count)
        if (!change->new.mode && sorted_names_contain(&selection->secrets, change->path))
            changes_add(&edits, change->path, change->new, change->old);
    FOR_EACH_IN (suspect, suspects.items, suspects.count)
        if (is_suspicious(suspect))
            judge(suspect, selection, &edits, out);
    names_sort(&selection->secrets);
    return tree_edit(store, *files, &edits, files, error);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void free_text_set(void **set)
{
    tdestroy(*set, free);
}

/* git prints "ID PATH" for each object. A long history names one path many times. */
static int list_secret_names(struct git_job *job, struct strings *ids, struct strings *paths,
                             struct error *error)
{
    AUTO_FCLOSE FILE *printed = fdopen(fcntl(job->output, F_DUPFD_CLOEXEC, 0), "r");
    CLEANUP(free_text_set) void *ordinary = NULL;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;

    if (!printed)
        return fail_errno(error, "can't read from git rev-list");
    while (getline(&line, &capacity, printed) > 0) {
        char *path = line;
        line[strcspn(line, "\n")] = '\0';
        const char *const id = strsep(&path, " ");
        if (!path || !*path || tfind(path, &ordinary, compare_texts))
            continue;
        if (name_looks_secret(path)) {
            strings_add(ids, id);
            strings_add(paths, path);
        } else {
            must(tsearch(text_copy(path), &ordinary, compare_texts));
        }
    }
    return git_finish(job, NULL, error);
}

int screen_history(const struct draft *draft, const struct strings *commits, struct screening *out,
                   struct error *error)
{
    AUTO_STRINGS revisions = {0};
    AUTO_STRINGS ids = {0};
    AUTO_STRINGS paths = {0};
    AUTO_FINDINGS findings = {0};
    AUTO_GIT_JOB job = {0};

    FOR_EACH_IN (commit, commits->items, commits->count)
        if (!strings_contain(&draft->commits, *commit))
            strings_add(&revisions, *commit);
    if (!revisions.count)
        return 0;
    FOR_EACH_IN (commit, draft->commits.items, draft->commits.count)
        strings_addf(&revisions, "^%s", *commit);

    int r =
        git_start(IN(&draft->store, .input = &revisions),
                  ARGUMENTS("rev-list", "--objects", "--missing=allow-any", "--ignore-missing", "--stdin"),
                  &job, error);
    if (r < 0)
        return r;
    r = list_secret_names(&job, &ids, &paths, error);
    if (r < 0)
        return r;
    r = search_objects(&draft->store, &ids, &findings, error);
    for (size_t i = 0; i < paths.count && r == 0; i++)
        if (findings.items[i].is_file && !findings.items[i].is_harmless &&
            !strings_contain(&draft->includes, paths.items[i]))
            note_committed(out, paths.items[i], "", "in the history, " BY_NAME);
    return r;
}

/* Each file once, with the first thing that was found in it. */
static void tell_of_committed(const struct draft *draft, const struct strings *items)
{
    AUTO_STRINGS sorted = {0};
    AUTO_FREE char *last = text_copy("");

    FOR_EACH_IN (item, items->items, items->count)
        strings_add(&sorted, strchr(*item, ' ') + 1);
    names_sort(&sorted);
    say("these are committed, and look like secrets, so %s would get them:", draft->agent);
    FOR_EACH_IN (item, sorted.items, sorted.count) {
        char *const separator = strstr(*item, "//");
        *separator = '\0';
        if (equal(*item, last))
            continue;
        free(last);
        last = text_copy(*item);
        AUTO_FREE char *path = quoted(*item);
        fprintf(stderr, "  %s: %s\n", path, separator + 2);
    }
    say("a new draft with --no-history and --exclude PATTERN leaves them behind");
}

static int save_answers(const char *folder, const char *name, struct strings *keys, struct error *error)
{
    names_sort(keys);
    AUTO_BYTES text = names_pack(keys, '\n');

    int r = make_directories(folder, error);
    if (r < 0)
        return r;
    AUTO_CLOSE int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    r = directory < 0 ? negative_errno()
                      : replace_file_at(directory, name, text.data, (struct ownership){-1U, -1U, 0600});
    return r < 0 ? fail_with(error, r, "can't write %s/%s", folder, name) : 0;
}

int require_consent(const struct draft *draft, const struct screening *screening, bool yes,
                    struct error *error)
{
    AUTO_FREE char *drafts = parent_of(draft->directory);
    AUTO_FREE char *folder = text_format("%s/" ANSWERS_FOLDER, drafts);
    AUTO_FREE char *path = text_format("%s/%016" PRIx64, folder,
                                       digest_add(digest_add(DIGEST_START, draft->project), draft->agent));
    AUTO_BYTES text = {0};
    AUTO_STRINGS keys = {0};
    AUTO_STRINGS unanswered = {0};

    if (!screening->committed.count)
        return 0;
    int r = read_file_at(AT_FDCWD, path, SIZE_MAX, &text);
    if (r < 0 && r != -ENOENT)
        return fail_with(error, r, "can't read %s", path);
    names_add_lines(&keys, text.data);
    names_sort(&keys);
    FOR_EACH_IN (item, screening->committed.items, screening->committed.count) {
        AUTO_FREE char *key = must(strndup(*item, strcspn(*item, " ")));
        if (!sorted_names_contain(&keys, key))
            strings_add(&unanswered, *item);
    }
    if (!unanswered.count)
        return 0;

    tell_of_committed(draft, &unanswered);
    r = require_yes(yes, "Lend them, now and from now on?", error);
    if (r < 0)
        return r;
    FOR_EACH_IN (item, unanswered.items, unanswered.count)
        strings_addf(&keys, "%.*s", (int)strcspn(*item, " "), *item);
    return save_answers(folder, basename(path), &keys, error);
}
