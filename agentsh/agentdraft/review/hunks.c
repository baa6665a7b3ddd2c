#include "agentdraft/review/hunks.h"

#include <fcntl.h>

#define FILE_HEADING "diff --git a/"
#define BETWEEN_WORDS " \t!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~"

void hunks_free(struct hunks *hunks)
{
    FOR_EACH_IN (hunk, hunks->items, hunks->count) {
        free(hunk->removed.items);
        free(hunk->added.items);
        free(hunk->removed_words.items);
        free(hunk->added_words.items);
    }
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
        if (*line == '+')
            add_line(line + 1, &hunk->added, &hunk->added_words);
        else
            add_line(line + 1, &hunk->removed, &hunk->removed_words);
    }
}

static bool is_readable(const struct version *version, const struct strings *present)
{
    return !version->mode || sorted_names_contain(present, version->id.hex);
}

static struct version as_plain_file(struct version version)
{
    version.mode = version.mode ? MODE_FILE : 0;
    return version;
}

/* Each pair becomes a file that is named by its number, so that one git compares them all. */
static int number_pairs(const struct repository *store, const struct changes *changes, struct hunks out[],
                        struct changes *numbered, struct error *error)
{
    AUTO_STRINGS ids = {0};
    AUTO_STRINGS present = {0};

    FOR_EACH_IN (change, changes->items, changes->count) {
        if (change->old.mode)
            strings_add(&ids, change->old.id.hex);
        if (change->new.mode)
            strings_add(&ids, change->new.id.hex);
    }
    const int r = git_present(store, &ids, &present, error);
    names_sort(&present);
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *const change = &changes->items[i];
        AUTO_FREE char *name = text_format("%zu", i);
        out[i].is_text = is_readable(&change->old, &present) && is_readable(&change->new, &present) &&
                         change->old.mode != MODE_SUBMODULE && change->new.mode != MODE_SUBMODULE;
        if (out[i].is_text)
            changes_add(numbered, name, as_plain_file(change->old), as_plain_file(change->new));
    }
    return r;
}

int hunks_read(const struct repository *store, const struct changes *changes, struct hunks out[],
               struct error *error)
{
    AUTO_CHANGES numbered = {0};
    AUTO_GIT_JOB job = {0};
    AUTO_FREE char *line = NULL;
    struct object_id old, new;
    size_t capacity = 0, number = changes->count;

    int r = number_pairs(store, changes, out, &numbered, error);
    if (r < 0 || !numbered.count)
        return r;
    r = tree_of_side(store, &numbered, false, &old, error);
    if (r < 0)
        return r;
    r = tree_of_side(store, &numbered, true, &new, error);
    if (r < 0)
        return r;
    r = git_start(IN(store),
                  ARGUMENTS("diff-tree", "--patch", "--unified=0", "--no-renames", "--ignore-cr-at-eol",
                            "--no-ext-diff", "--no-textconv", old.hex, new.hex),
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

/* `gone` of its added lines are gone, and `back` of its removed ones are back. */
static bool is_undone(const struct hunk *hunk, size_t gone, size_t back, enum suspicion suspicion)
{
    if (suspicion == ANY_LINE)
        return gone || back;
    if (back && back == hunk->removed.count && gone == hunk->added.count)
        return true;
    return suspicion == MOST_OF_A_HUNK &&
           (hunk->added.count ? 2 * gone > hunk->added.count : 2 * back > hunk->removed.count);
}

static void digests_add_all(struct digests *digests, const struct digests *more)
{
    FOR_EACH_IN (digest, more->items, more->count)
        digests_add(digests, *digest);
}

/* An edit of the hunk's lines, or a formatter, keeps most of the words that were new in them. */
static bool has_lost_its_words(const struct hunk *hunk, const struct digests *later_words)
{
    CLEANUP(digests_free) struct digests old_words = {0};
    size_t brought = 0, kept = 0;

    digests_add_all(&old_words, &hunk->removed_words);
    digests_sort(&old_words);
    FOR_EACH_IN (word, hunk->added_words.items, hunk->added_words.count) {
        if (sorted_digests_contain(&old_words, *word))
            continue;
        brought++;
        kept += sorted_digests_contain(later_words, *word);
    }
    return 2 * kept < brought;
}

bool hunks_undo(const struct hunks *later, const struct hunks *earlier, enum suspicion suspicion)
{
    CLEANUP(digests_free) struct digests signatures = {0}, removed = {0}, added = {0}, words = {0};

    if (!later->is_text || !earlier->is_text)
        return suspicion == ANY_LINE;
    FOR_EACH_IN (hunk, later->items, later->count) {
        digests_add(&signatures, signature_of(hunk));
        digests_add_all(&removed, &hunk->removed);
        digests_add_all(&added, &hunk->added);
        digests_add_all(&words, &hunk->added_words);
    }
    digests_sort(&signatures);
    digests_sort(&removed);
    digests_sort(&added);
    digests_sort(&words);

    FOR_EACH_IN (hunk, earlier->items, earlier->count) {
        if (hunk->adds_marker && suspicion < MOST_OF_A_HUNK)
            continue; /* to settle a conflict takes lines away */
        const uint64_t signature = signature_of(hunk);
        if (signature && sorted_digests_contain(&signatures, -signature) &&
            !sorted_digests_contain(&signatures, signature))
            return true;
        const size_t gone = count_only_in(&hunk->added, &removed, &added);
        if (is_undone(hunk, gone, count_only_in(&hunk->removed, &added, &removed), suspicion))
            return true;
        if (suspicion >= WRITTEN_OVER && gone == hunk->added.count && has_lost_its_words(hunk, &words))
            return true;
    }
    return false;
}
