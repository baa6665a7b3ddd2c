#include "lib/policy/reader.h"

#include "lib/base/cleanup.h"
#include "lib/policy/checks.h"
#include "lib/policy/schema.h"
#include "lib/policy/services.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Each text has its own, so one can be read in the middle of another. */
struct reader {
    const char *account;
    struct policy *policy;
    bool is_default;
    const char *next, *end; /* what is left of the text */
    const char *section;    /* as the table spells it; empty before the first */
    const char *service;    /* the section's name, if it is a [service] */
    const char *origin;     /* of the line in hand */
    size_t values;

    const struct policy_text *text;
    const char *preset;          /* its name, if the text is one */
    const struct reader *parent; /* what used that preset */
    size_t *preset_count;
};

static int read_text(const struct policy_text *text, struct reader reader, struct error *error);

static bool skip(struct reader *reader, const char *bytes)
{
    const size_t length = strlen(bytes);
    if ((size_t)(reader->end - reader->next) < length || memcmp(reader->next, bytes, length) != 0)
        return false;
    reader->next += length;
    return true;
}

static int take_line(struct reader *reader, char line[POLICY_LINE_MAX + 1], struct error *error)
{
    const char *start = reader->next;

    while (reader->next < reader->end && !skip(reader, "\r\n") && !skip(reader, "\n") &&
           !skip(reader, "\r")) {
        const char c = *reader->next;
        if (reader->next - start >= POLICY_LINE_MAX)
            return fail(error, E2BIG, "the line is longer than %d bytes; repeat the key on more lines",
                        POLICY_LINE_MAX);
        if ((unsigned char)c < ' ' && c != '\t')
            return fail(error, EILSEQ, "control character %#04x; save the file as plain UTF-8, not UTF-16",
                        c);
        /* No-break spaces come with pasted text, and byte-order marks also where files were joined. */
        if (skip(reader, NO_BREAK_SPACE))
            *line++ = ' ';
        else if (!skip(reader, BYTE_ORDER_MARK))
            *line++ = *reader->next++;
    }
    *line = '\0';
    return 0;
}

/* Whether the ; on an allow or deny line is followed by METHOD /PATH or HOST:PORT, rather than a comment. */
static bool is_second_rule(const char *line, const char *comment)
{
    if (*comment != ';' || !name_matches("allow[[:blank:]=:]* deny[[:blank:]=:]*", line))
        return false;

    const char *rule = comment + 1 + strspn(comment + 1, BLANKS);
    AUTO_FREE char *word = must(strndup(rule, strcspn(rule, BLANKS ",")));
    const char *next = rule + strlen(word) + strspn(rule + strlen(word), BLANKS);

    if (name_matches("get head post put patch delete options [*]", word))
        return *next == '/';
    return name_matches("?*:[0-9*]*", word) && (!*next || strchr(",;#", *next));
}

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
    if (is_second_rule(line, c))
        return fail(error, EINVAL,
                    "the ; makes a comment of the rule after it; put a comma between two rules, or a # "
                    "before a comment");
    *c = '\0';
    return 0;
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
static void forget(const struct reader *reader, const struct policy_key *key, const char *value)
{
    struct policy *policy = reader->policy;
    size_t kept = 0;

    FOR_EACH_IN (setting, policy->settings, policy->setting_count) {
        if (setting->key == key && setting->service == reader->service &&
            (!value || equal(setting->value, value))) {
            free(setting->value);
            free(setting->origin);
        } else {
            policy->settings[kept++] = *setting;
        }
    }
    policy->setting_count = kept;
}

static int add_value(struct reader *reader, const struct policy_key *key, const char *text,
                     struct error *error)
{
    struct policy *policy = reader->policy;
    CLEANUP(policy_free) struct policy trial = {0};
    AUTO_FREE char *value = key->expands_account ? expand_account(text, reader->account) : text_copy(text);

    if (++reader->values > POLICY_VALUES_MAX)
        return fail(error, E2BIG, "more than %d values in one file", POLICY_VALUES_MAX);
    int r = key->check ? key->check(value, error) : 0;
    if (r < 0)
        return r;
    r = setting_store(&(struct setting){key, value, .service = reader->service}, &trial, error);
    if (r < 0)
        return r;

    forget(reader, key, key_is_list(key) ? value : NULL);
    if (key->everything)
        forget(reader, key, key->everything);
    *APPEND(policy->settings, policy->setting_count) = (struct setting){
        key, TAKE_POINTER(value), text_copy(reader->origin), reader->is_default, reader->service};
    return 0;
}

static int check_no_loop(const struct reader *reader, const char *name, struct error *error)
{
    AUTO_FREE char *chain = text_copy(name);

    for (; reader->preset; reader = reader->parent) {
        AUTO_FREE char *rest = chain;
        chain = text_format("%s uses %s", reader->preset, rest);
        if (equal(reader->preset, name))
            return fail(error, ELOOP, "the presets go round in a loop: %s", chain);
    }
    return 0;
}

// NOLINTBEGIN(misc-no-recursion): POLICY_PRESETS_MAX bounds it
static int read_preset(struct reader *reader, const char *name, struct error *error)
{
    CLEANUP(bytes_free) struct bytes file = {0};
    AUTO_FREE char *path = NULL;

    int r = check_no_loop(reader, name, error);
    if (r < 0)
        return r;
    if (!reader->text->read_preset)
        return fail(error, ENOTSUP, "this file can't use presets");
    if (++*reader->preset_count > POLICY_PRESETS_MAX)
        return fail(error, E2BIG, "presets are used more than %d times", POLICY_PRESETS_MAX);

    r = reader->text->read_preset(name, &path, &file, error);
    if (r < 0)
        return r;
    return read_text(&(struct policy_text){path, file.data, file.size, reader->text->read_preset},
                     (struct reader){reader->account, reader->policy, .preset = name, .parent = reader,
                                     .preset_count = reader->preset_count},
                     error);
}

/* A preset that needs the network gets it, unless the administrator has chosen a mode. */
static int imply_mode(struct reader *reader, const struct policy_key *key, struct error *error)
{
    const struct setting *mode = policy_setting(reader->policy, "network", "mode", NULL);
    const bool needs_network =
        name_matches(key->of_service ? "url" : "allow ask", key->name) && key->needs.text;
    struct reader implied = {reader->account, reader->policy, .origin = reader->origin};

    return reader->preset && needs_network && mode && mode->is_default
               ? add_value(&implied, mode->key, "allow", error)
               : 0;
}

static int add_name(struct reader *reader, const struct policy_key *key, const char *text,
                    struct error *error)
{
    const int r = add_value(reader, key, text, error);
    if (r < 0 || !equal(key->name, "use"))
        return r < 0 ? r : imply_mode(reader, key, error);

    AUTO_FREE char *name = text_copy(reader->policy->settings[reader->policy->setting_count - 1].value);
    return read_preset(reader, name, error);
}

static int add_values(struct reader *reader, const struct policy_key *key, const char *text,
                      struct error *error)
{
    AUTO_FREE char *value = text_copy(text);
    unquote(value);

    if (!*value) {
        if (equal(key->name, "use"))
            return fail(error, EINVAL,
                        "a preset that has been read can't be taken back; empty the keys that it sets");
        if (!key_is_list(key) && !key->may_be_emptied)
            return fail(error, EINVAL, "needs a value; delete the line to keep the inherited one");
        forget(reader, key, NULL);
        if (key->of_service && equal(key->name, "url"))
            policy_service(reader->policy, reader->service)->switched_off = true;
        return 0;
    }
    if (key->type != TYPE_NAMES && key->type != TYPE_PHRASES)
        return add_value(reader, key, value, error);

    const char *separators = key->type == TYPE_NAMES ? BLANKS "," : ",";
    int r = 0;
    for (char *rest = value, *item; r == 0 && (item = strsep(&rest, separators));) {
        item = trim(item);
        unquote(item);
        r = *item ? add_name(reader, key, item, error) : 0;
    }
    return r;
}

static int add_service_defaults(const struct reader *reader, struct error *error)
{
    struct reader built_in = {reader->account, reader->policy, .is_default = true, .service = reader->service,
                              .origin = "built in"};

    FOR_EACH_IN (key, policy_keys, policy_key_count) {
        if (!key->of_service || !key->default_value)
            continue;
        const int r = add_values(&built_in, key, key->default_value, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int read_service_name(struct reader *reader, char *name, struct error *error)
{
    unquote(name);
    const int r = check_service_name(name, error);
    if (r < 0)
        return r;

    const bool is_new = !policy_service(reader->policy, name);
    if (is_new && reader->policy->service_count == SERVICES_MAX)
        return fail(error, E2BIG, "more than %d services", SERVICES_MAX);
    reader->service = service_open(reader->policy, name, reader->origin)->name;
    return is_new ? add_service_defaults(reader, error) : 0;
}

static int read_section(struct reader *reader, char *line, struct error *error)
{
    char *rest = line + 1;
    char *second_word = trim(strsep(&rest, "]"));
    const char *name = strsep(&second_word, BLANKS);
    const bool is_service = strcasecmp(name, "service") == 0;

    if (!rest || *rest || (second_word && !is_service))
        return fail(error, EINVAL, "expected [SECTION], alone on its line");
    if (is_service && !second_word)
        return fail(error, EINVAL, "a service needs a name, as in [service github]");

    reader->service = NULL;
    const int r = section_find(name, &reader->section, error);
    return r == 0 && is_service ? read_service_name(reader, trim(second_word), error) : r;
}

static int read_pair(struct reader *reader, char *line, struct error *error)
{
    const struct policy_key *key = NULL;
    char *value = line;
    const char *name = trim(strsep(&value, "=:"));

    if (!value)
        return fail(error, EINVAL, "expected KEY = VALUE or [SECTION]");
    int r = key_find(reader->section, name, &key, error);
    if (r < 0)
        return r;
    r = add_values(reader, key, trim(value), error);
    return r < 0 ? fail(error, -r, "%s: %s", key->name, error->text) : 0;
}

static int read_line(struct reader *reader, struct error *error)
{
    char buffer[POLICY_LINE_MAX + 1];

    int r = take_line(reader, buffer, error);
    if (r < 0)
        return r;
    r = cut_comment(trim(buffer), error);
    if (r < 0)
        return r;

    char *line = trim(buffer);
    if (!*line)
        return 0;
    return *line == '[' ? read_section(reader, line, error) : read_pair(reader, line, error);
}

static int read_text(const struct policy_text *text, struct reader reader, struct error *error)
{
    reader.text = text;
    reader.next = text->text ?: "";
    reader.end = reader.next + text->size;
    reader.section = "";
    for (unsigned line = 1; reader.next < reader.end; line++) {
        AUTO_FREE char *origin = text_format("%s:%u", text->name, line);
        reader.origin = origin;
        const int r = read_line(&reader, error);
        if (r < 0)
            return fail(error, -r, "%s: %s", origin, error->text);
    }
    return 0;
}
// NOLINTEND(misc-no-recursion)

int settings_read(const struct policy_text texts[], size_t count, const char *account, struct policy *policy,
                  struct error *error)
{
    size_t preset_count = 0;
    int r = 0;

    for (size_t i = 0; i < count && r == 0; i++)
        r = read_text(&texts[i],
                      (struct reader){account, policy, .is_default = i == 0, .preset_count = &preset_count},
                      error);
    return r;
}
