/*
 * Strings and lists. Whatever allocates here aborts when memory runs out, so the PAM module uses none of it.
 */
#pragma once

#include "lib/base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns the result of an allocation, unless it is NULL. */
void *must(void *allocated) __attribute__((returns_nonnull));
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* Grows an array by one zeroed element, and yields a pointer to that. */
#define APPEND(array, count)                                                                                 \
    ((array) = must(reallocarray((array), (count) + 1, sizeof(*(array)))),                                   \
     (__typeof__(array))memset(&(array)[(count)++], 0, sizeof(*(array))))

/* A list that owns its strings. Unless it is empty, `items` ends with NULL and can serve as an argv. */
struct strings {
    char **items;
    size_t count;
};

void strings_add(struct strings *list, const char *text);
void strings_addf(struct strings *list, const char *format, ...) PRINTF_LIKE(2, 3);
bool strings_contain(const struct strings *list, const char *text);
char *strings_join(const struct strings *list, const char *separator);
void strings_free(struct strings *list);

/* Whether `path` is `directory` or lies below it. Both are absolute and normalized. */
bool path_within(const char *path, const char *directory);

/* Whether any of the patterns, which blanks separate, matches in any case. A * also matches a slash. */
bool name_matches(const char *patterns, const char *name);

#define DIGEST_START UINT64_C(0xcbf29ce484222325)
/* Adds text to a 64-bit FNV-1a digest, which tells our own texts apart and resists no attack. */
uint64_t digest_add(uint64_t digest, const char *text);

/* Tracks the candidate that a mistyped word most resembles. `best` stays NULL while none is close. */
struct suggestion {
    const char *word;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
