#include "policy/reader.h"

#include "base/cleanup.h"
#include "policy/checks.h"
#include "policy/keys.h"

#include <ini.h>

#define BLANKS " \t"

struct reader {
    const struct policy_text *file;
    const char *account;
    struct plan *plan;
    struct error *error;
    size_t position, values;
    unsigned line;
    int result;
};

/* Cuts at a ; or # that begins a word, unless it is quoted. A quote counts only where a word could begin. */
static int cut_comment(char *line, struct error *error)
{
    char quote = 0;
    char *c = line;

    for (; *c; c++) {
        if (quote)
            quote = (char)(*c == quote ? 0 : quote);
        else if (strchr(";#", *c) && (c == line || strchr(BLANKS, c[-1])))
            break;
        else if (strchr("\"'", *c) && c > line && strchr(BLANKS "=:,", c[-1]))
            quote = *c;
    }
    if (quote)
        return fail(error, EINVAL, "the quote %c is never closed", quote);
    while (c > line && strchr(BLANKS, c[-1]))
        c--;
    *c = '\0';
    return 0;
}

/* inih says nothing of a section without keys, and ignores what follows the bracket. */
static int clean_section(char *line, struct error *error)
{
    char *name = line + 1 + strspn(line + 1, BLANKS);
    const size_t length = strcspn(name, BLANKS "]");

    if (!equal(name + length + strspn(name + length, BLANKS), "]"))
        return fail(error, EINVAL, "expected [SECTION], alone on its line");
    memmove(line + 1, name, length);
    line[1 + length] = '\0';
    const int r = section_check(line + 1, error);
    memcpy(line + 1 + length, "]", 2);
    return r;
}

static int read_line(struct reader *reader, char *line, size_t capacity)
{
    const char *start = reader->file->text + reader->position;
    const size_t left = reader->file->size - reader->position;
    size_t length = 0, kept = 0;

    for (; length < left && start[length] != '\n' && start[length] != '\r'; length++) {
        char c = start[length];
        if (length >= POLICY_LINE_MAX || kept + 1 >= capacity)
            return fail(reader->error, E2BIG,
                        "the line is longer than %d bytes; repeat the key on more lines", POLICY_LINE_MAX);
        if ((unsigned char)c < ' ' && c != '\t')
            return fail(reader->error, EILSEQ,
                        "control character %#04x; save the file as plain UTF-8, not UTF-16", c);
        /*
         * Byte-order marks also turn up where files were joined, and no-break spaces where text was pasted.
         */
        if (left - length >= 3 && memcmp(start + length, "\xef\xbb\xbf", 3) == 0) {
            length += 2;
            continue;
        }
        if (left - length >= 2 && memcmp(start + length, "\xc2\xa0", 2) == 0) {
            length++;
            c = ' ';
        }
        if (kept || !strchr(BLANKS, c))
            line[kept++] = c;
    }
    line[kept] = '\0';
    reader->position += length + (left - length >= 2 && memcmp(start + length, "\r\n", 2) == 0 ? 2 : 1);

    const int r = cut_comment(line, reader->error);
    if (r < 0 || !line[0])
        return r;
    if (line[0] == '[')
        return clean_section(line, reader->error);
    return strpbrk(line, "=:") ? 0 : fail(reader->error, EINVAL, "expected KEY = VALUE or [SECTION]");
}

/* Hands inih one clean line at a time: it would read indentation as a continuation, and cut a long line. */
static char *next_line(char *line, int capacity, void *data)
{
    struct reader *reader = data;
    if (reader->result < 0 || reader->position >= reader->file->size)
        return NULL;
    reader->line++;
    reader->result = read_line(reader, line, (size_t)capacity);
    return reader->result < 0 ? NULL : line;
}

static char *expand_account(const char *value, const char *account)
{
    char *expanded = must(calloc(strlen(value) + 1, strlen(account) + 1));
    for (char *end = expanded; *value; value++) {
        if (starts_with(value, "%u"))
            end = stpcpy(end, account);
        else
            *end++ = *value;
        value += starts_with(value, "%u") || starts_with(value, "%%");
    }
    AUTO_FREE char *roomy = expanded;
    return text_copy(roomy);
}

/* Drops the key's settings: all of them, or those with that value. */
static void forget(struct plan *plan, const struct policy_key *key, const char *value)
{
    size_t kept = 0;
    FOR_EACH_IN (setting, plan->settings, plan->setting_count) {
        if (setting->key == key && (!value || equal(setting->value, value))) {
            free(setting->value);
            free(setting->origin);
        } else {
            plan->settings[kept++] = *setting;
        }
    }
    plan->setting_count = kept;
}

static int add_value(struct reader *reader, const struct policy_key *key, const char *text)
{
    CLEANUP(plan_free) struct plan trial = {0};
    AUTO_FREE char *value = key->expands_account ? expand_account(text, reader->account) : text_copy(text);

    if (++reader->values > POLICY_VALUES_MAX)
        return fail(reader->error, E2BIG, "more than %d values in one file", POLICY_VALUES_MAX);
    int r = key->check ? key->check(value, reader->error) : 0;
    if (r < 0 || (r = key_store(key, value, &trial, reader->error)) < 0)
        return r;

    forget(reader->plan, key, key_is_list(key) ? value : NULL);
    /* Naming a command must narrow the default, not add to "everything". */
    if (equal(key->name, "commands"))
        forget(reader->plan, key, "*");

    struct setting *setting = APPEND(reader->plan->settings, reader->plan->setting_count);
    *setting =
        (struct setting){key, TAKE_POINTER(value), text_format("%s:%u", reader->file->name, reader->line)};
    return 0;
}

static int add_values(struct reader *reader, const struct policy_key *key, const char *text)
{
    AUTO_FREE char *value = text_copy(text);
    unquote(value);

    if (!*value) {
        if (!key_is_list(key) && !equal(key->name, "upstream"))
            return fail(reader->error, EINVAL, "needs a value; delete the line to keep the inherited one");
        forget(reader->plan, key, NULL);
        return 0;
    }
    if (key->type != TYPE_NAMES)
        return add_value(reader, key, value);

    int r = 0;
    for (char *rest = value, *item; r == 0 && (item = strsep(&rest, BLANKS ","));) {
        unquote(item);
        r = *item ? add_value(reader, key, item) : 0;
    }
    return r;
}

static int on_pair(void *data, const char *section, const char *name, const char *value)
{
    struct reader *reader = data;
    const struct policy_key *key = NULL;

    reader->result = key_find(section, name, &key, reader->error);
    if (reader->result == 0 && (reader->result = add_values(reader, key, value)) < 0)
        error_set(reader->error, 0, "%s: %s", key->name, reader->error->text);
    return reader->result == 0;
}

int settings_read(const struct policy_text *text, const char *account, struct plan *plan, struct error *error)
{
    struct reader reader = {.file = text, .account = account, .plan = plan, .error = error};

    ini_use_stack = true;
    ini_max_line = POLICY_LINE_MAX + 2;
    ini_allow_inline_comments = false;
    const int bad_line = ini_parse_stream(next_line, &reader, on_pair, &reader);

    if (reader.result < 0)
        return fail(error, -reader.result, "%s:%u: %s", text->name, reader.line, error->text);
    if (bad_line)
        return fail(error, EINVAL, "%s:%d: expected KEY = VALUE or [SECTION]", text->name, bad_line);
    return 0;
}
