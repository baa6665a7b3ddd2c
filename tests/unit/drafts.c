/* The pure parts of agentdraft: measuring a pack, and judging names. */
#include "agentdraft/agent/pack_meter.h"
#include "agentdraft/review/hunks.h"
#include "lib/git/file_names.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ID_SIZE 20
#define TYPE_BLOB 3U
#define TYPE_OFFSET_DELTA 6U

struct pack {
    uint8_t data[1024];
    size_t size;
};

static struct pack begin_pack(uint8_t objects)
{
    return (struct pack){{'P', 'A', 'C', 'K', 0, 0, 0, 2, 0, 0, 0, objects}, 12};
}

/* `claimed` is below 16, so that one byte holds it. */
static void add_object(struct pack *pack, unsigned type, size_t claimed, const char *content)
{
    pack->data[pack->size++] = (uint8_t)(type << 4 | claimed);
    if (type == TYPE_OFFSET_DELTA)
        pack->data[pack->size++] = 1;

    uLongf room = sizeof(pack->data) - pack->size;
    assert_int_equal(compress(pack->data + pack->size, &room, (const Bytef *)content, strlen(content)), Z_OK);
    pack->size += room;
}

/* Returns the expanded size, or the refusal. The pack arrives `step` bytes at a time. */
static int64_t measure(const struct pack *pack, uint64_t limit, size_t step)
{
    CLEANUP(pack_meter_free) struct pack_meter meter = {limit, 2, ID_SIZE};
    const size_t size = pack->size + ID_SIZE;

    for (size_t done = 0; done < size; done += step) {
        const int r = pack_meter_feed(&meter, pack->data + done, step < size - done ? step : size - done);
        if (r < 0)
            return r;
    }
    assert_int_equal(meter.part, PACK_END);
    return (int64_t)meter.expanded;
}

static void a_delta_counts_as_what_it_expands_to_however_the_pack_is_split(void **state)
{
    struct pack pack = begin_pack(2);

    (void)state;
    add_object(&pack, TYPE_BLOB, 5, "hello");
    add_object(&pack, TYPE_OFFSET_DELTA, 4, "\x05\x80\x80\x40"); /* from 5 bytes to 1 MiB */
    for (size_t step = 1; step <= pack.size + ID_SIZE; step++) {
        assert_int_equal(measure(&pack, (1 << 20) + 9, step), (1 << 20) + 9);
        assert_int_equal(measure(&pack, (1 << 20) + 8, step), -EFBIG);
    }
}

static void a_pack_that_lies_is_refused(void **state)
{
    struct pack longer = begin_pack(1), shorter = begin_pack(1), odd = begin_pack(1), many = begin_pack(3);
    struct pack trailing = begin_pack(0);

    (void)state;
    add_object(&longer, TYPE_BLOB, 4, "hello");
    add_object(&shorter, TYPE_BLOB, 6, "hello");
    add_object(&odd, 5, 5, "hello");
    trailing.size++;
    assert_int_equal(measure(&longer, 100, 7), -EBADMSG);
    assert_int_equal(measure(&shorter, 100, 7), -EBADMSG);
    assert_int_equal(measure(&odd, 100, 7), -EBADMSG);
    assert_int_equal(measure(&trailing, 100, 7), -EBADMSG);
    assert_int_equal(measure(&many, 100, 7), -EMLINK);
}

static void expect_of_each(bool (*judge)(const char *), bool expected, const char *const names[])
{
    for (; *names; names++)
        if (judge(*names) != expected)
            fail_msg("\"%s\" was misjudged", *names);
}

#define EXPECT(judge, expected, ...) expect_of_each(judge, expected, (const char *const[]){__VA_ARGS__, NULL})

static void no_spelling_of_a_parent_or_of_dot_git_is_safe(void **state)
{
    (void)state;
    EXPECT(name_is_safe, false, "", "/etc", "a/", "a//b", "..", "a/../b", "./a", ".git", "a/.Git/x",
           ".git. /x", "GIT~1/x");
    EXPECT(name_is_safe, true, "a", "a/b", ".gitignore", "..a", "a.git/x", "-", "a\nb");
}

/* Each letter is a line. */
static bool undoes(const char *removed, const char *added, const char *removed_before,
                   const char *added_before, enum suspicion suspicion)
{
    const char *const texts[] = {removed, added, removed_before, added_before};
    uint64_t lines[4][8];
    struct digests digests[4];

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        digests[i] = (struct digests){lines[i], strlen(texts[i])};
        for (size_t at = 0; texts[i][at]; at++)
            lines[i][at] = UINT64_C(1) << 2 * (texts[i][at] - 'a');
    }
    CLEANUP(hunk_index_free)
    struct hunk_index later =
        hunk_index_make(&(struct hunks){&(struct hunk){digests[0], digests[1]}, 1, true}, 1);
    return hunks_undo(&later, &(struct hunks){&(struct hunk){digests[2], digests[3]}, 1, true}, suspicion);
}

static void a_reversal_is_told_from_an_edit_of_the_same_lines(void **state)
{
    (void)state;
    assert_true(undoes("ab", "", "", "ba", EXACT_REVERSAL));
    assert_true(undoes("bc", "ad", "a", "b", EXACT_REVERSAL));
    assert_false(undoes("a", "", "", "abc", EXACT_REVERSAL));
    assert_false(undoes("ab", "c", "", "ab", EXACT_REVERSAL));
    assert_true(undoes("ab", "c", "", "ab", MOST_OF_A_HUNK));
    assert_false(undoes("a", "d", "", "abc", MOST_OF_A_HUNK));
    assert_true(undoes("a", "d", "", "abc", ANY_LINE));
    assert_false(undoes("ab", "ba", "", "ab", ANY_LINE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_delta_counts_as_what_it_expands_to_however_the_pack_is_split),
        cmocka_unit_test(a_pack_that_lies_is_refused),
        cmocka_unit_test(a_reversal_is_told_from_an_edit_of_the_same_lines),
        cmocka_unit_test(no_spelling_of_a_parent_or_of_dot_git_is_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
