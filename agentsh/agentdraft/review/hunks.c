#include "agentdraft/review/hunks.h"

#include <fcntl.h>

#define FILE_HEADING "diff --git a/"
#define BETWEEN_WORDS " \t!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~"

static void hunk_free(struct hunk *hunk)
{
    free(hunk->removed.items);
    free(hunk->added.items);
    free(hunk->removed_words.items);
    free(hunk->added_words.items);
    free(hunk->added_with_words.items);
}

void hunks_free(struct hunks *hunks)
{
    FOR_EACH_IN (hunk, hunks->items, hunks->count)
        hunk_free(hunk);
    free(hunks->items);
    *hunks = (struct hunks){0};
}

static void digests_add(struct digests *digests, uint64_t digest)
{
    *APPEND(digests->items, digests->count) = digest;
}

static void digests_free(struct digests *digests)
{
    free(digests->items);
}

/* Digests are added up, so those of similar lines must not lie near each other, as FNV's do. */
static uint64_t digest_of_line(const char *line)
{
    uint64_t digest = digest_add(DIGEST_START, line);

    digest = (digest ^ digest >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 29;
}

/* It cuts the line up. */
static void add_line(char *line, struct digests *lines, struct digests *words)
{
    digests_add(lines, digest_of_line(line));
    for (const char *word; (word = strsep(&line, BETWEEN_WORDS));)
        if (*word)
            digests_add(words, digest_of_line(word));
}

static void take_line(char *line, struct hunks *hunks)
{
    line[strcspn(line, "\r\n")] = '\0';
    if (starts_with(line, "Binary files "))
        hunks->is_text = false;
    else if (*line == '@')
        APPEND(hunks->items, hunks->count);
    else if (hunks->count && (*line == '+' || *line == '-') && line[1 + strspn(line + 1, " \t")]) {
        struct hunk *const hunk = &hunks->items[hunks->count - 1];
        if (starts_with(line, "+<<<<<<< ") || starts_with(line, "+>>>>>>> "))
            hunk->adds_marker = true;
        if (*line == '+' && line[strspn(line, BETWEEN_WORDS)])
            digests_add(&hunk->added_with_words, digest_of_line(line + 1));
        if (*line == '+')
            add_line(line + 1, &hunk->added, &hunk->added_words);
        else
            add_line(line + 1, &hunk->removed, &hunk->removed_words);
    }
}

/* Sorted. A partial clone lacks what was never fetched, and so never lent. */
static int list_absent(const struct repository *store, const struct changes *changes, struct strings *out,
                       struct error *error)
{
    AUTO_STRINGS ids = {0};
    AUTO_STRINGS present = {0};

    FOR_EACH_IN (change, changes->items, changes->count) {
        if (change->old.mode)
            strings_add(&ids, change->old.id.hex);
        if (change->new.mode)
            strings_add(&ids, change->new.id.hex);
    }
    names_sort(&ids);
    const int r = git_present(store, &ids, &present, error);
    FOR_EACH_IN (id, ids.items, ids.count)
        if (!sorted_names_contain(&present, *id))
            strings_add(out, *id);
    return r;
}

static bool has_lines(const struct version *version, const struct strings *absent)
{
    return !version->mode ||
           (version->mode != MODE_SUBMODULE && !sorted_names_contain(absent, version->id.hex));
}

static void add_entry(struct strings *tree, const struct version *version, size_t number)
{
    if (version->mode)
        strings_addf(tree, "%o blob %s\t%zu", MODE_FILE, version->id.hex, number);
}

/* Each pair becomes a file that is named by its number, so that one git compares them all. Adds two trees. */
static int number_pairs(const struct repository *store, bool is_partial, const struct changes *changes,
                        struct hunks out[], struct strings *trees, struct error *error)
{
    AUTO_STRINGS absent = {0};
    AUTO_STRINGS entries = {0};
    AUTO_STRINGS new_entries = {0};

    int r = is_partial ? list_absent(store, changes, &absent, error) : 0;
    if (r < 0)
        return r;
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *const change = &changes->items[i];
        out[i].is_text = has_lines(&change->old, &absent) && has_lines(&change->new, &absent);
        if (!out[i].is_text)
            continue;
        add_entry(&entries, &change->old, i);
        add_entry(&new_entries, &change->new, i);
    }
    strings_add(&entries, "");
    strings_add_all(&entries, &new_entries);
    strings_add(&entries, "");
    r = git_lines(IN(store, .input = &entries), ARGUMENTS("mktree", "--missing", "--batch"), trees, error);
    return r < 0 || trees->count == 2 ? r : fail(error, EPROTO, "git mktree made no two trees");
}

int hunks_read(const struct repository *store, bool is_partial, const struct changes *changes,
               struct hunks out[], struct error *error)
{
    AUTO_STRINGS trees = {0};
    AUTO_GIT_JOB job = {0};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0, number = changes->count;

    int r = number_pairs(store, is_partial, changes, out, &trees, error);
    if (r < 0)
        return r;
    r = git_start(IN(store),
                  ARGUMENTS("diff-tree", "--patch", "--unified=0", "--no-renames", "--ignore-cr-at-eol",
                            "--no-ext-diff", "--no-textconv", trees.items[0], trees.items[1]),
                  &job, error);
    if (r < 0)
        return r;

    AUTO_FCLOSE FILE *printed = fdopen(fcntl(job.output, F_DUPFD_CLOEXEC, 0), "r");
    if (!printed)
        return fail_errno(error, "can't read from git diff-tree");
    while (getline(&line, &capacity, printed) > 0) {
        if (starts_with(line, FILE_HEADING))
            number = strtoul(line + strlen(FILE_HEADING), NULL, 10);
        else if (number < changes->count)
            take_line(line, &out[number]);
    }
    return git_finish(&job, NULL, error);
}

static int compare_digests(const void *a, const void *b)
{
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void digests_sort(struct digests *digests)
{
    if (digests->count)
        qsort(digests->items, digests->count, sizeof(*digests->items), compare_digests);
}

static bool sorted_digests_contain(const struct digests *digests, uint64_t digest)
{
    return digests->count &&
           bsearch(&digest, digests->items, digests->count, sizeof(digest), compare_digests);
}

/* The same however git has aligned the hunk, and the negative of its reversal's. */
static uint64_t signature_of(const struct hunk *hunk)
{
    uint64_t sum = 0;

    FOR_EACH_IN (digest, hunk->added.items, hunk->added.count)
        sum += *digest;
    FOR_EACH_IN (digest, hunk->removed.items, hunk->removed.count)
        sum -= *digest;
    return sum;
}

/* How many of the lines are in the one sorted list, and not in the other. */
static size_t count_only_in(const struct digests *lines, const struct digests *one,
                            const struct digests *other)
{
    size_t count = 0;

    FOR_EACH_IN (line, lines->items, lines->count)
        count += sorted_digests_contain(one, *line) && !sorted_digests_contain(other, *line);
    return count;
}

static void digests_add_all(struct digests *digests, const struct digests *more)
{
    FOR_EACH_IN (digest, more->items, more->count)
        digests_add(digests, *digest);
}

struct hunk_index hunk_index_make(const struct hunks hunks[], size_t count)
{
    struct hunk_index index = {.is_text = true};

    FOR_EACH_IN (of_file, hunks, count) {
        index.is_text = index.is_text && of_file->is_text;
        FOR_EACH_IN (hunk, of_file->items, of_file->count) {
            digests_add(&index.signatures, signature_of(hunk));
            digests_add_all(&index.all.removed, &hunk->removed);
            digests_add_all(&index.all.added, &hunk->added);
            digests_add_all(&index.all.removed_words, &hunk->removed_words);
            digests_add_all(&index.all.added_words, &hunk->added_words);
        }
    }
    digests_sort(&index.signatures);
    digests_sort(&index.all.removed);
    digests_sort(&index.all.added);
    digests_sort(&index.all.removed_words);
    digests_sort(&index.all.added_words);
    return index;
}

void hunk_index_free(struct hunk_index *index)
{
    hunk_free(&index->all);
    free(index->signatures.items);
}

static bool are_all_in(const struct digests *lines, const struct digests *sorted)
{
    return count_only_in(lines, sorted, &(struct digests){0}) == lines->count;
}

void hunks_drop_those_in(struct hunks *hunks, const struct hunk_index *index)
{
    size_t kept = 0;

    FOR_EACH_IN (hunk, hunks->items, hunks->count) {
        if (are_all_in(&hunk->added, &index->all.added) && are_all_in(&hunk->removed, &index->all.removed))
            hunk_free(hunk);
        else
            hunks->items[kept++] = *hunk;
    }
    hunks->count = kept;
}

static size_t count_gone(const struct hunk_index *later, const struct digests *lines)
{
    return count_only_in(lines, &later->all.removed, &later->all.added);
}

static bool has_lost_most_lines(const struct hunk_index *later, const struct hunk *hunk)
{
    const struct digests *const lines = hunk->added_with_words.count ? &hunk->added_with_words : &hunk->added;
    return 2 * count_gone(later, lines) > lines->count;
}

/* Adds the words that the other list lacks. */
static void add_words_not_in(struct digests *out, const struct digests *words, const struct digests *others)
{
    CLEANUP(digests_free) struct digests sorted = {0};

    digests_add_all(&sorted, others);
    digests_sort(&sorted);
    FOR_EACH_IN (word, words->items, words->count)
        if (!sorted_digests_contain(&sorted, *word))
            digests_add(out, *word);
}

/* Each counts once, so that keywords weigh little. It sorts the list. */
static bool are_most_words_lost(const struct hunk_index *later, struct digests *words)
{
    size_t different = 0, lost = 0;

    digests_sort(words);
    FOR_EACH_IN (word, words->items, words->count) {
        if (word > words->items && word[-1] == *word)
            continue;
        different++;
        lost += sorted_digests_contain(&later->all.removed_words, *word) &&
                !sorted_digests_contain(&later->all.added_words, *word);
    }
    return 2 * lost > different;
}

/* The old lines are there again, though edited: most of their words are among those added. */
static bool has_old_words_back(const struct hunk_index *later, const struct hunk *hunk)
{
    const struct digests *const words = &hunk->removed_words;
    return 2 * count_only_in(words, &later->all.added_words, &(struct digests){0}) > words->count;
}

static bool are_undone_by_words(const struct hunk_index *later, const struct hunk hunks[], size_t count)
{
    CLEANUP(digests_free) struct digests brought = {0}, dropped = {0};

    FOR_EACH_IN (hunk, hunks, count) {
        if (!has_old_words_back(later, hunk))
            return false;
        add_words_not_in(&brought, &hunk->added_words, &hunk->removed_words);
        add_words_not_in(&dropped, &hunk->removed_words, &hunk->added_words);
    }
    return are_all_in(&dropped, &later->all.added_words) && are_most_words_lost(later, &brought);
}

/* An edit of the hunks' lines, or a formatter, keeps most of their words. */
static bool are_written_over(const struct hunk_index *later, const struct hunk hunks[], size_t count)
{
    CLEANUP(digests_free) struct digests words = {0};

    FOR_EACH_IN (hunk, hunks, count)
        digests_add_all(&words, &hunk->added_words);
    return are_most_words_lost(later, &words) || are_undone_by_words(later, hunks, count);
}

static bool is_undone(const struct hunk_index *later, const struct hunk *hunk, enum suspicion suspicion)
{
    const uint64_t signature = signature_of(hunk);
    const size_t gone = count_gone(later, &hunk->added);
    const size_t back = count_only_in(&hunk->removed, &later->all.added, &later->all.removed);

    if (signature && sorted_digests_contain(&later->signatures, -signature) &&
        !sorted_digests_contain(&later->signatures, signature))
        return true;
    if (back && back == hunk->removed.count && gone == hunk->added.count)
        return true;
    if (suspicion == ANY_LINE)
        return gone || back || (!hunk->added.count && has_old_words_back(later, hunk));
    if (suspicion == MOST_OF_A_HUNK)
        return hunk->added.count ? has_lost_most_lines(later, hunk) : 2 * back > hunk->removed.count;
    return suspicion == WRITTEN_OVER && has_lost_most_lines(later, hunk) && are_written_over(later, hunk, 1);
}

bool hunks_undo(const struct hunk_index *later, const struct hunks *earlier, enum suspicion suspicion)
{
    if (!later->is_text || !earlier->is_text)
        return suspicion == ANY_LINE;
    /* To settle a conflict takes lines away. */
    FOR_EACH_IN (hunk, earlier->items, earlier->count)
        if ((!hunk->adds_marker || suspicion >= MOST_OF_A_HUNK) && is_undone(later, hunk, suspicion))
            return true;
    return false;
}

bool hunks_are_gone(const struct hunk_index *later, const struct hunks *earlier)
{
    FOR_EACH_IN (hunk, earlier->items, earlier->count)
        if (hunk->adds_marker || (hunk->added.count && !has_lost_most_lines(later, hunk)))
            return false;
    return later->is_text && earlier->is_text;
}

bool hunks_are_written_over(const struct hunk_index *later, const struct hunks *earlier)
{
    return hunks_are_gone(later, earlier) && are_written_over(later, earlier->items, earlier->count);
}

bool hunks_are_undone_by_words(const struct hunk_index *later, const struct hunks *earlier)
{
    return are_undone_by_words(later, earlier->items, earlier->count);
}
