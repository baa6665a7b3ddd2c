#include "lib/base/text.h"

#include "lib/base/cleanup.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <sys/param.h>

void *must(void *allocated)
{
    if (!allocated) {
        fputs("agentsh: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

char *text_copy(const char *text)
{
    return must(strdup(text));
}

PRINTF_LIKE(1, 0) static char *format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void strings_addf(struct strings *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);

    list->items = must(reallocarray(list->items, list->count + 2, sizeof(char *)));
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *text)
{
    strings_addf(list, "%s", text);
}

bool strings_contain(const struct strings *list, const char *text)
{
    FOR_EACH_IN (item, list->items, list->count)
        if (equal(*item, text))
            return true;
    return false;
}

char *strings_join(const struct strings *list, const char *separator)
{
    size_t size = 1;
    FOR_EACH_IN (item, list->items, list->count)
        size += strlen(*item) + strlen(separator);

    char *joined = must(calloc(1, size));
    char *end = joined;
    for (size_t i = 0; i < list->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), list->items[i]);
    return joined;
}

void strings_free(struct strings *list)
{
    FOR_EACH_IN (item, list->items, list->count)
        free(*item);
    free(list->items);
    *list = (struct strings){0};
}

/* Not FNM_EXTMATCH: in glibc, an alternative that ends in * may fail to match. */
bool name_matches(const char *patterns, const char *name)
{
    AUTO_FREE char *copy = text_copy(patterns);

    for (char *rest = copy, *pattern; (pattern = strsep(&rest, " "));)
        if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

bool path_within(const char *path, const char *directory)
{
    const size_t length = equal(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    const char *word = suggestion->word;
    const size_t length = strlen(word);
    size_t row[64];
    if (length >= ARRAY_SIZE(row))
        return;

    /* Levenshtein distance, one row at a time. */
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (const char *c = candidate; *c; c++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            const size_t replaced =
                diagonal + (tolower((unsigned char)word[i - 1]) != tolower((unsigned char)*c));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }

    if (row[length] <= 2 + length / 6 && (!suggestion->best || row[length] < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = row[length];
    }
}

uint64_t digest_add(uint64_t digest, const char *text)
{
    for (size_t i = 0, size = strlen(text) + 1; i < size; i++)
        digest = (digest ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return digest;
}
