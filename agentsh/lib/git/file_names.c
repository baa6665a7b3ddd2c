#include "lib/git/file_names.h"

#include <limits.h>

void strings_add_all(struct strings *list, const struct strings *more)
{
    FOR_EACH_IN (item, more->items, more->count)
        strings_add(list, *item);
}

void strings_add_words(struct strings *list, const char *const words[])
{
    for (; *words; words++)
        strings_add(list, *words);
}

void names_add_records(struct strings *names, const struct bytes *records)
{
    FOR_EACH_RECORD (record, records)
        strings_add(names, record);
}

void names_add_lines(struct strings *names, const char *text)
{
    while (text && *text) {
        const size_t length = strcspn(text, "\n");
        strings_addf(names, "%.*s", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

struct bytes names_pack(const struct strings *names, char ending)
{
    struct bytes packed = {0};

    FOR_EACH_IN (name, names->items, names->count)
        packed.size += strlen(*name) + 1;
    char *end = packed.data = must(calloc(packed.size + 1, 1));
    FOR_EACH_IN (name, names->items, names->count) {
        end = stpcpy(end, *name);
        *end++ = ending;
    }
    return packed;
}

static const char *after_word(const char *item, const char *word)
{
    return starts_with(item, word) && item[strlen(word)] == ' ' ? item + strlen(word) + 1 : NULL;
}

void names_add_values(struct strings *names, const struct strings *items, const char *word)
{
    FOR_EACH_IN (item, items->items, items->count)
        if (after_word(*item, word))
            strings_add(names, after_word(*item, word));
}

const char *value_after(const struct strings *items, const char *word)
{
    FOR_EACH_IN (item, items->items, items->count)
        if (after_word(*item, word))
            return after_word(*item, word);
    return NULL;
}

void names_remove(struct strings *names, const char *name)
{
    AUTO_STRINGS all = *names;

    *names = (struct strings){0};
    FOR_EACH_IN (item, all.items, all.count)
        if (!equal(*item, name))
            strings_add(names, *item);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void names_sort(struct strings *names)
{
    size_t kept = 0;

    if (!names->count)
        return;
    qsort(names->items, names->count, sizeof(*names->items), compare_names);
    for (size_t i = 0; i < names->count; i++) {
        if (kept && equal(names->items[kept - 1], names->items[i]))
            free(names->items[i]);
        else
            names->items[kept++] = names->items[i];
    }
    names->items[kept] = NULL;
    names->count = kept;
}

bool sorted_names_contain(const struct strings *names, const char *name)
{
    return names->count && bsearch(&name, names->items, names->count, sizeof(*names->items), compare_names);
}

static int compare_with_start(const void *start, const void *name)
{
    return strncmp(start, *(const char *const *)name, strlen(start));
}

const char *sorted_names_after(const struct strings *names, const char *start)
{
    if (!names->count)
        return NULL;
    char *const *const found =
        bsearch(start, names->items, names->count, sizeof(*names->items), compare_with_start);
    return found ? *found + strlen(start) : NULL;
}

/* A Windows filesystem ignores trailing dots and blanks, and also knows .git as git~1. */
static bool is_dot_git(const char *part, size_t length)
{
    while (length && strchr(". ", part[length - 1]))
        length--;
    return (length == 4 && !strncasecmp(part, ".git", 4)) || (length == 5 && !strncasecmp(part, "git~1", 5));
}

bool name_is_safe(const char *path)
{
    if (strlen(path) >= PATH_MAX)
        return false;
    for (const char *part = path;; part++) {
        const size_t length = strcspn(part, "/");
        if (length > NAME_MAX || (length <= 2 && strspn(part, ".") == length) || is_dot_git(part, length))
            return false;
        part += length;
        if (!*part)
            return true;
    }
}

char *parent_of(const char *path)
{
    const char *const slash = strrchr(path, '/');

    if (!slash)
        return text_copy(".");
    return text_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}
