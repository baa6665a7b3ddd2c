/*
 * The input is a plan of swaps, a file's contents, a log of what git wrote, and an --exclude pattern with a
 * path on the next line.
 */
#include "agentdraft/lend/exclusions.h"
#include "inside/draft/put_back_log.h"
#include "lib/draft/file_swap.h"
#include "lib/secrets/secret_contents.h"
#include "lib/secrets/secret_signs.h"

#include "fuzz.h"

#define PATTERN_BYTES_MAX 48 /* the person types it, and each ** multiplies the ways to match */

static void check_plan(const struct bytes *text)
{
    AUTO_SWAPS plan = {0};
    AUTO_SWAPS again = {0};

    if (!swaps_parse(text, &plan))
        return;
    AUTO_BYTES written = swaps_text(&plan);
    assert(swaps_parse(&written, &again) && again.count == plan.count && equal(again.note, plan.note));
    for (size_t i = 0; i < plan.count; i++) {
        assert(name_is_safe(plan.items[i].path) && equal(plan.items[i].path, again.items[i].path));
        assert(memcmp(&plan.items[i].staged, &again.items[i].staged, sizeof(struct stamp)) == 0);
    }
}

static void count_secret(const char *kind, const char *secret, size_t length, void *count)
{
    assert(*kind && length && strnlen(secret, length) == length);
    ++*(size_t *)count;
}

/* Whatever comes before it, a token on a line of its own is found. */
static void check_search(const struct bytes *text)
{
    static const char token[] = "\nghp_"
                                "0123456789ABCDEFGHIJabcdefghijKLMNOP\n";
    AUTO_FREE char *longer = must(malloc(text->size + sizeof(token)));
    size_t without = 0, with = 0;

    memcpy(mempcpy(longer, text->data, text->size), token, sizeof(token));
    find_secrets(text->data, text->size, count_secret, &without);
    find_secrets(longer, text->size + strlen(token), count_secret, &with);
    assert(with > without);
    holds_only_placeholders(text->data);
}

/* What is below an excluded folder is excluded. */
static void check_pattern(const char *text)
{
    AUTO_FREE char *pattern = must(strndup(text, PATTERN_BYTES_MAX));
    char *path = pattern;

    strsep(&path, "\n");
    if (!path || !name_is_safe(path))
        return;
    AUTO_FREE char *below = text_format("%s/file", path);
    assert(!pattern_covers(pattern, path, true) || pattern_covers(pattern, below, false));
}

/* No file stays put back once it is settled. */
static void check_log(const struct bytes *text)
{
    AUTO_STRINGS log = {0};
    AUTO_STRINGS found = {0};
    AUTO_STRINGS left = {0};

    names_add_records(&log, text);
    find_put_back(&log, &found);
    FOR_EACH_IN (path, found.items, found.count) {
        assert(name_is_safe(*path));
        strings_addf(&log, "settled - %s", *path);
    }
    find_put_back(&log, &left);
    assert(!left.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BYTES text = {must(calloc(size + 1, 1)), size};

    memcpy(text.data, data, size);
    check_plan(&text);
    check_search(&text);
    check_log(&text);
    check_pattern(text.data);
    return 0;
}
