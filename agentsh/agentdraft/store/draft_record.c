#include "agentdraft/store/draft_record.h"

#include "lib/cli/display.h"

#define RECORD_VERSION 3
#define RECORD_BYTES_MAX (64 << 20)
#define SPLIT_STARS_MAX 6

static const char *const journal_states[] = {
    [JOURNAL_APPLYING] = "applying", [JOURNAL_APPLIED] = "applied",   [JOURNAL_UNDOING] = "undoing",
    [JOURNAL_UNDONE] = "undone",     [JOURNAL_BRANCHED] = "branched",
};

enum field_type {
    FIELD_TEXT,
    FIELD_OBJECT,
    FIELD_LIST,
    FIELD_NUMBER,
    FIELD_FLAG,
};

/* A list ends with a NULL key. */
struct field {
    const char *key;
    size_t offset;
    enum field_type type;
    unsigned since; /* the version that first has it */
};

#define OF_DRAFT(member) #member, offsetof(struct draft, member)
#define OF_JOURNAL(member) #member, offsetof(struct journal, member)

static const struct field draft_fields[] = {
    {OF_DRAFT(project), FIELD_TEXT, 1},
    {OF_DRAFT(agent), FIELD_TEXT, 1},
    {OF_DRAFT(name), FIELD_TEXT, 1},
    {OF_DRAFT(folder), FIELD_TEXT, 1},
    {OF_DRAFT(created), FIELD_NUMBER, 1},
    {OF_DRAFT(has_history), FIELD_FLAG, 1},
    {OF_DRAFT(includes), FIELD_LIST, 1},
    {OF_DRAFT(excludes), FIELD_LIST, 1},
    {OF_DRAFT(base), FIELD_OBJECT, 1},
    {OF_DRAFT(mark), FIELD_NUMBER, 2},
    {OF_DRAFT(bases), FIELD_LIST, 2},
    {OF_DRAFT(sent), FIELD_OBJECT, 1},
    {OF_DRAFT(result), FIELD_OBJECT, 1},
    {OF_DRAFT(commits), FIELD_LIST, 1},
    {OF_DRAFT(staged), FIELD_OBJECT, 2},
    {OF_DRAFT(seen_base), FIELD_OBJECT, 2},
    {OF_DRAFT(seen), FIELD_OBJECT, 1},
    {OF_DRAFT(seen_work), FIELD_LIST, 2},
    {OF_DRAFT(plain_sent), FIELD_LIST, 2},
    {OF_DRAFT(has_plain_copy), FIELD_FLAG, 2},
    {OF_DRAFT(borrows), FIELD_LIST, 2},
    {OF_DRAFT(starts), FIELD_LIST, 3},
    {0},
};

static const struct field journal_fields[] = {
    {OF_JOURNAL(before), FIELD_OBJECT, 1},
    {OF_JOURNAL(after), FIELD_OBJECT, 1},
    {OF_JOURNAL(base_before), FIELD_OBJECT, 1},
    {OF_JOURNAL(base_after), FIELD_OBJECT, 1},
    {OF_JOURNAL(permissions), FIELD_OBJECT, 2},
    {OF_JOURNAL(private_files), FIELD_LIST, 1},
    {OF_JOURNAL(branch), FIELD_TEXT, 1},
    {OF_JOURNAL(is_redone), FIELD_FLAG, 2},
    {OF_JOURNAL(reverts), FIELD_LIST, 3},
    {OF_JOURNAL(rewinds), FIELD_LIST, 3},
    {0},
};

/*
 * A path that isn't UTF-8 is in the file as it is, and must come back so. Jansson takes only UTF-8, so it
 * gets each byte from 0x80 up as a character of its own, from U+0100 on, where nothing is escaped.
 */
static char *widened(const char *bytes)
{
    char *const text = must(calloc(strlen(bytes) + 1, 2));

    for (char *end = text; *bytes; bytes++) {
        const unsigned char byte = (unsigned char)*bytes;
        if (byte >= 0x80)
            *end++ = (char)(byte & 0x40 ? 0xc5 : 0xc4);
        *end++ = (char)(byte >= 0x80 ? byte & ~0x40U : byte);
    }
    return text;
}

static char *narrowed(const char *text)
{
    char *const bytes = must(calloc(strlen(text) + 1, 1));

    for (char *end = bytes; *text; text++) {
        const unsigned char first = (unsigned char)*text;
        if (first == 0xc4)
            *end++ = *++text;
        else if (first == 0xc5)
            *end++ = (char)(*++text | 0x40);
        else
            *end++ = *text;
    }
    return bytes;
}

static json_t *bytes_value(const char *bytes)
{
    AUTO_FREE char *text = widened(bytes ? bytes : "");
    return json_text(text);
}

static json_t *field_value(const struct field *field, const void *member)
{
    if (field->type == FIELD_TEXT)
        return bytes_value(*(char *const *)member);
    if (field->type == FIELD_NUMBER)
        return json_integer(*(const int64_t *)member);
    if (field->type == FIELD_FLAG)
        return json_boolean(*(const bool *)member);
    if (field->type == FIELD_OBJECT)
        return json_text(((const struct object_id *)member)->hex);

    const struct strings *const list = member;
    json_t *const array = must(json_array());
    FOR_EACH_IN (item, list->items, list->count)
        json_push(array, bytes_value(*item));
    return array;
}

static void put_fields(json_t *object, const struct field *fields, const void *from)
{
    for (const struct field *field = fields; field->key; field++)
        json_put(object, field->key, field_value(field, (const char *)from + field->offset));
}

char *record_text(const struct draft *draft)
{
    AUTO_JSON json_t *record = must(json_object());

    json_put_number(record, "version", RECORD_VERSION);
    put_fields(record, draft_fields, draft);
    json_t *const applies = json_put(record, "applies", json_array());
    FOR_EACH_IN (journal, draft->applies, draft->apply_count) {
        json_t *const entry = json_push(applies, json_object());
        json_put_text(entry, "state", journal_states[journal->state]);
        put_fields(entry, journal_fields, journal);
    }
    AUTO_FREE char *text = json_pretty(record);
    return narrowed(text);
}

static bool read_field(const json_t *value, enum field_type type, void *member)
{
    static const json_type types[] = {[FIELD_TEXT] = JSON_STRING,
                                      [FIELD_OBJECT] = JSON_STRING,
                                      [FIELD_LIST] = JSON_ARRAY,
                                      [FIELD_NUMBER] = JSON_INTEGER,
                                      [FIELD_FLAG] = JSON_BOOLEAN};

    if (!json_has_type(value, types[type]))
        return false;
    if (type == FIELD_OBJECT)
        return !*item_text(value) || object_id_parse(item_text(value), member);
    if (type == FIELD_TEXT)
        *(char **)member = narrowed(item_text(value));
    if (type == FIELD_NUMBER)
        *(int64_t *)member = json_integer_value(value);
    if (type == FIELD_FLAG)
        *(bool *)member = json_is_true(value);
    FOR_EACH_ITEM (item, value) {
        AUTO_FREE char *bytes = narrowed(item_text(item));
        strings_add(member, bytes);
    }
    return true;
}

static bool read_fields(const json_t *object, const char *prefix, uint64_t version,
                        const struct field *fields, void *into)
{
    for (const struct field *field = fields; field->key; field++) {
        AUTO_FREE char *key = text_format("%s%s", prefix, field->key);
        if (field->since <= version &&
            !read_field(member_value(object, key), field->type, (char *)into + field->offset))
            return false;
    }
    return true;
}

static bool read_journal(const json_t *object, const char *prefix, uint64_t version, struct draft *draft)
{
    AUTO_FREE char *key = text_format("%sstate", prefix);

    FOR_EACH (state, journal_states)
        if (equal(*state, member_text(object, key)))
            return read_fields(
                object, prefix, version, journal_fields,
                journal_add(draft, (struct journal){(enum journal_state)(state - journal_states)}));
    return false;
}

/* A * of version 1 also matched slashes. So each becomes both itself, and itself around any folders. */
static void add_spellings(const char *done, const char *rest, unsigned stars, struct strings *out)
{
    const char *const star = strchr(rest, '*');

    if (!star || stars == SPLIT_STARS_MAX) {
        strings_addf(out, "%s%s", done, rest);
        return;
    }
    static const char *const spellings[] = {"*", "*/**/*"};
    FOR_EACH (spelling, spellings) {
        AUTO_FREE char *longer = text_format("%s%.*s%s", done, (int)(star - rest), rest, *spelling);
        add_spellings(longer, star + strspn(star, "*"), stars + 1, out);
    }
}

/* Version 1 has one journal, and its draft is in the plain workspace, where no base is kept. */
static bool upgrade_from_version_1(const json_t *record, struct draft *draft)
{
    AUTO_STRINGS patterns = draft->excludes;

    draft->excludes = (struct strings){0};
    FOR_EACH_IN (pattern, patterns.items, patterns.count)
        add_spellings("/", *pattern, 0, &draft->excludes);
    if (!read_field(member_value(record, "earlier"), FIELD_LIST, &draft->plain_sent))
        return false;
    if (*draft->sent.hex)
        strings_add(&draft->plain_sent, draft->sent.hex);
    strings_add_all(&draft->bases, &draft->plain_sent);
    draft->has_plain_copy = true;
    draft->seen_base = draft->base;
    return equal(member_text(record, "journal.state"), "none") || read_journal(record, "journal.", 1, draft);
}

static bool read_draft(const json_t *record, struct draft *draft)
{
    const uint64_t version = member_number(record, "version");

    if (version < 1 || version > RECORD_VERSION || !read_fields(record, "", version, draft_fields, draft))
        return false;
    /* It is given to rm -rf. */
    if (!name_is_safe(draft->folder) || strpbrk(draft->folder, "/ \t\n"))
        return false;
    if (version == 1)
        return upgrade_from_version_1(record, draft);
    FOR_EACH_ITEM (entry, member_value(record, "applies"))
        if (!read_journal(entry, "", version, draft))
            return false;
    return true;
}

int record_read(struct draft *draft, struct error *error)
{
    AUTO_BYTES text = {0};

    const int r = read_file_at(draft->lock, RECORD_FILE, RECORD_BYTES_MAX, &text);
    if (r < 0)
        return fail_with(error, r, "%s/" RECORD_FILE, draft->directory);

    AUTO_FREE char *wide = widened(text.data);
    AUTO_JSON json_t *record = json_parse(wide);
    if (!read_draft(record, draft))
        return fail(error, EINVAL,
                    "%s/" RECORD_FILE " is damaged, or from a newer agentdraft; to forget that draft, remove "
                    "its folder",
                    draft->directory);
    return 0;
}
