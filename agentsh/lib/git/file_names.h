/* File names, and lists of them. */
#pragma once

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/text.h"

#include <stdint.h>

#define AUTO_STRINGS CLEANUP(strings_free) struct strings
#define AUTO_BYTES CLEANUP(bytes_free) struct bytes

/* Declares `record`, each NUL-terminated part of the bytes in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): a declared name can't be parenthesized
#define FOR_EACH_RECORD(record, bytes)                                                                       \
    for (const char *record = (bytes)->data; record && record < (bytes)->data + (bytes)->size;               \
         record += strlen(record) + 1)
// NOLINTEND(bugprone-macro-parentheses)

void strings_add_all(struct strings *list, const struct strings *more);
/* `words` ends with NULL. */
void strings_add_words(struct strings *list, const char *const words[]);
#define ADD_WORDS(list, ...) strings_add_words((list), (const char *const[]){__VA_ARGS__, NULL})

void names_add_records(struct strings *names, const struct bytes *records);
void names_add_lines(struct strings *names, const char *text);
/* Each name, followed by `ending`. */
struct bytes names_pack(const struct strings *names, char ending);
/* Adds the rest of each item that begins with that word and a blank. */
void names_add_values(struct strings *names, const struct strings *items, const char *word);
/* The first such rest, or NULL. */
const char *value_after(const struct strings *items, const char *word);
void names_remove(struct strings *names, const char *name);

/* Sorts as git does, and drops repeats. */
void names_sort(struct strings *names);
bool sorted_names_contain(const struct strings *names, const char *name);
/* What follows `start` in a name that begins so, or NULL. */
const char *sorted_names_after(const struct strings *names, const char *start);

/* Whether it is relative, and has no part that is empty, too long, ., .. or a spelling of .git. */
bool name_is_safe(const char *path);
/* All before the last slash, or ".". The caller frees it. */
char *parent_of(const char *path);
