#include "blueprint/redact.h"

#include "base/cleanup.h"
#include "base/json.h"
#include "blueprint/secret_signs.h"

#include <ctype.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SECRET "it may hold a secret"
#define PROXY "the host's proxy can't be reached from the sandbox"

struct editor {
    bool on_host_network;
    struct strings *notes;
};

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && strcasecmp(text + strlen(text) - strlen(ending), ending) == 0;
}

static bool is_proxy_name(const char *name)
{
    static const char *const endings[] = {"proxy",      "proxyhost",  "proxyport", "proxy-host",
                                          "proxy-port", "proxy_host", "proxy_port"};
    FOR_EACH (ending, endings)
        if (ends_with(name, *ending))
            return true;
    return false;
}

/* A missing file of certificates fails every connection. */
static bool names_hidden_certificates(const char *name, const char *value)
{
    static const char *const names[] = {"sslcainfo", "sslcapath",   "sslcert", "sslkey",         "cert",
                                        "cafile",    "client-cert", "cacerts", "ca_certificate", "cacert"};
    FOR_EACH (known, names)
        if (strcasecmp(name, *known) == 0)
            return *value == '/' && !starts_with(value, "/etc/ssl/certs") && !starts_with(value, "/usr/");
    return false;
}

/* Why a setting would break the sandbox's connections, or NULL. */
static const char *why_host_only(const struct editor *editor, const char *section, const char *name,
                                 const char *value)
{
    value += strspn(value, BLANKS "\"'");
    if (!*value)
        return NULL;
    if (!editor->on_host_network && (is_proxy_name(name) || is_proxy_name(section)))
        return PROXY;
    if ((ends_with(name, "helper") && starts_with(section, "credential")) || ends_with(name, "askpass") ||
        equal(name, "keyring-provider") || equal(name, "apiKeyHelper"))
        return "it asks a program of the host's for credentials";
    return names_hidden_certificates(name, value) ? "it names a file that the sandbox lacks" : NULL;
}

static const char *why_unfit(const struct editor *editor, const char *section, const char *entry)
{
    const char *start = entry + strspn(entry, BLANKS), *sign = start + strcspn(start, "=:");
    AUTO_FREE char *name = must(strndup(start, (size_t)(sign - start)));

    for (size_t end = strlen(name); end && strchr(BLANKS "\"'", name[end - 1]);)
        name[--end] = '\0';
    if (shows_secret(entry))
        return SECRET;
    return *sign ? why_host_only(editor, section, name, sign + 1) : NULL;
}

static size_t line_length(const char *text)
{
    const size_t length = strcspn(text, "\n");
    return length + (text[length] == '\n');
}

static size_t indentation(const char *line)
{
    return strspn(line, " \t");
}

static bool is_comment(const char *line)
{
    line += indentation(line);
    return *line == '#' || *line == ';';
}

/* A value goes on after a backslash, in lines that are indented further, and until its bracket closes. */
static size_t entry_length(const char *text)
{
    size_t length = line_length(text);
    const char *value = text + strcspn(text, "=\n");

    if (is_comment(text) || strchr("[\r\n", text[indentation(text)]))
        return length;
    value += *value == '=' ? 1 + indentation(value + 1) : 0;
    const char *closer = *value == '['                  ? "]"
                         : starts_with(value, "\"\"\"") ? "\"\"\""
                         : starts_with(value, "'''")    ? "'''"
                                                        : NULL;
    const char *closed = closer ? strstr(value + strlen(closer), closer) : NULL;

    while (text[length]) {
        const char *next = text + length, *end = next - (length > 2 && next[-2] == '\r' ? 3 : 2);
        const char *word_end = next + indentation(next) + strcspn(next + indentation(next), BLANKS "=");
        const bool is_entry =
            word_end[indentation(word_end)] == '=' && !memchr(next, '/', (size_t)(word_end - next));
        if (*end != '\\' && (!closed || closed < next) &&
            (indentation(next) <= indentation(text) || is_entry))
            break;
        length += line_length(next);
    }
    return length;
}

static size_t count_lines(const char *text, size_t length)
{
    size_t count = 0;
    FOR_EACH_IN (letter, text, length)
        count += *letter == '\n';
    return count;
}

/* In lower case, and without a subsection. */
static char *section_name(const char *header)
{
    char *name = must(strndup(header + 1, strcspn(header + 1, BLANKS "\"]")));
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return name;
}

/* What is taken out leaves the result no longer than `text`. */
static char *redact_entries(const struct editor *editor, const char *text)
{
    char *out = must(calloc(1, strlen(text) + 1)), *end = out;
    AUTO_FREE char *section = text_copy("");
    bool section_withheld = false;

    for (size_t line = 1, length; *text; line += count_lines(text, length), text += length) {
        length = entry_length(text);
        AUTO_FREE char *entry = must(strndup(text, length));
        if (is_comment(entry)) {
            end = section_withheld || shows_secret(entry) ? end : stpcpy(end, entry);
            continue;
        }

        const char *header = entry[indentation(entry)] == '[' ? entry + indentation(entry) : NULL;
        const bool stripped = strip_url_credentials(entry);
        if (header) {
            free(section);
            section = section_name(header);
        }
        /* git takes a setting on the line of its section's header, too. */
        const char *why =
            !header ? why_unfit(editor, section, entry)
            : shows_secret(entry)
                ? SECRET
                : why_unfit(editor, section, strchr(header, ']') ? strchr(header, ']') + 1 : "");
        section_withheld = header ? why != NULL : section_withheld;
        if (why)
            strings_addf(editor->notes, ":%zu: the %s is withheld, as %s", line,
                         header ? "section" : "setting", why);
        else if (stripped)
            strings_addf(editor->notes, ":%zu: a URL's credentials are withheld, as they are secret", line);
        if (!why && !section_withheld)
            end = stpcpy(end, entry);
    }
    return out;
}

/* Returns why `value` has to go, or NULL once it is rid of the members that have to. */
static const char *prune_json(const struct editor *editor, const char *name, json_object *value)
{
    CLEANUP(strings_free) struct strings unfit = {0};
    AUTO_FREE char *entry = NULL;

    if (json_object_is_type(value, json_type_string)) {
        entry = text_format("%s=%s", name, json_object_get_string(value));
        return shows_secret(entry) ? SECRET : why_host_only(editor, "", name, json_object_get_string(value));
    }
    for (size_t i = json_object_is_type(value, json_type_array) ? json_object_array_length(value) : 0; i--;) {
        const char *why = prune_json(editor, name, json_object_array_get_idx(value, i));
        if (why) {
            strings_addf(editor->notes, ": item %zu of \"%s\" is withheld, as %s", i + 1, name, why);
            json_object_array_del_idx(value, i, 1);
        }
    }
    if (!json_object_is_type(value, json_type_object))
        return NULL;

    json_object_object_foreach (value, key, member) {
        const bool secret_name = shows_secret(key);
        const char *why =
            secret_name || ends_with(name, "headers") ? SECRET : prune_json(editor, key, member);
        if (why) {
            strings_addf(editor->notes, ": \"%s\" is withheld, as %s", secret_name ? "..." : key, why);
            strings_add(&unfit, key);
        }
    }
    FOR_EACH_IN (unfit_key, unfit.items, unfit.count)
        json_object_object_del(value, *unfit_key);
    return NULL;
}

static char *redact_other(const struct editor *editor, const char *text)
{
    AUTO_FREE char *out = must(calloc(1, strlen(text) + 1));
    char *end = out;

    for (size_t line = 1, length; *text; line++, text += length) {
        length = line_length(text);
        AUTO_FREE char *copy = must(strndup(text, length));
        const char *why = strstr(copy, "PRIVATE KEY-") ? SECRET : why_unfit(editor, "", copy);
        if (why && (!is_comment(copy) || strstr(copy, "PRIVATE KEY-"))) {
            strings_addf(editor->notes, ":%zu: the whole file is withheld, as %s", line, why);
            return NULL;
        }
        end = why ? end : stpcpy(end, copy);
    }
    return TAKE_POINTER(out);
}

/* Written anew, so that a comment or a repeated name can't carry anything past the search. */
static char *redact_json(const struct editor *editor, const char *text)
{
    AUTO_JSON json_object *top = json_tokener_parse(text);

    if (!json_object_is_type(top, json_type_object))
        return redact_other(editor, text);
    prune_json(editor, "", top);
    return text_format("%s\n", (const char *)must((void *)json_object_to_json_string_ext(
                                   top, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                            JSON_C_TO_STRING_NOSLASHESCAPE)));
}

/* Takes out each stretch from `opening` to `closing`, but for its line breaks. Returns whether there was any.
 */
static bool cut_between(char *text, const char *opening, const char *closing)
{
    bool found = false;

    for (char *end; (text = strstr(text, opening)) && (end = strstr(text, closing)); found = true) {
        const size_t breaks = count_lines(text, (size_t)(end - text));
        end += strlen(closing);
        memset(text, '\n', breaks);
        memmove(text + breaks, end, strlen(end) + 1);
    }
    return found;
}

static char *redact_maven(const struct editor *editor, const char *text)
{
    AUTO_FREE char *copy = text_copy(text);

    cut_between(copy, "<!--", "-->");
    if (cut_between(copy, "<server>", "</server>"))
        strings_add(editor->notes, ": each <server> is withheld, as " SECRET);
    if (!editor->on_host_network && cut_between(copy, "<proxy>", "</proxy>"))
        strings_add(editor->notes, ": each <proxy> is withheld, as " PROXY);
    if (strip_url_credentials(copy))
        strings_add(editor->notes, ": a URL's credentials are withheld, as they are secret");
    return redact_other(editor, copy);
}

char *redact(const char *text, enum settings_format format, bool on_host_network, struct strings *notes)
{
    const struct editor editor = {on_host_network, notes};

    text += starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    /* A key spans lines that say nothing of it. */
    switch (strstr(text, "PRIVATE KEY-") ? FORMAT_OTHER : format) {
    case FORMAT_ENTRIES:
        return redact_entries(&editor, text);
    case FORMAT_JSON:
        return redact_json(&editor, text);
    case FORMAT_MAVEN:
        return redact_maven(&editor, text);
    case FORMAT_OTHER:
        return redact_other(&editor, text);
    }
    abort();
}
