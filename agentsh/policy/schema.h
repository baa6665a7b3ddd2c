/* Holds names and values against the table of keys. */
#pragma once

#include "policy/keys.h"

/* Both ignore case, and suggest what was meant. key_find() takes a section that section_find() gave, or "".
 */
int section_find(const char *section, const char **out, struct error *error);
int key_find(const char *section, const char *name, const struct policy_key **out, struct error *error);

/* Parses a checked value into its field of `plan`. Text and origins aren't copied, but list items are. */
int setting_store(const struct setting *setting, struct plan *plan, struct error *error);
