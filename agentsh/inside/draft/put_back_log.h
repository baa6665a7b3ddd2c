/*
 * The log of put_back.h has these records, each ended by a NUL:
 *   earlier ID PATH    the index or HEAD had that version when a newer one was lent
 *   wrote ID PATH      git has written that version
 *   settled - PATH     the file was as the base has it
 */
#pragma once

#include "lib/git/file_names.h"

/* Empty if the record has no more words than that. */
const char *after_words(const char *record, int count);
/* Adds, sorted, each file that was left at an earlier version. */
void find_put_back(const struct strings *log, struct strings *out);
