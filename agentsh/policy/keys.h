/* The table of policy keys. */
#pragma once

#include "policy/plan.h"

enum key_type {
    TYPE_BOOL,
    TYPE_CHOICE,
    TYPE_COUNT,
    TYPE_SIZE,
    TYPE_DURATION,
    TYPE_PERCENT,
    TYPE_TEXT,
    TYPE_LIST,  /* one item a line */
    TYPE_NAMES, /* a list whose items commas or spaces also separate */
    TYPE_GRANT, /* a list that plan_build() turns into grants */
};

struct policy_key {
    const char *section, *name;
    enum key_type type;
    size_t offset;              /* of its field in struct plan */
    const char *const *choices; /* in the order of the enum, then NULL */
    uint64_t minimum, maximum;  /* a maximum of 0 is no bound */
    bool may_be_unlimited;
    bool expands_account; /* %u */
    /* Checks one value or item, and may rewrite it, no longer than it was, in its plain spelling. */
    int (*check)(char *value, struct error *error);
};

extern const struct policy_key policy_keys[];
extern const size_t policy_key_count;

static inline bool key_is_list(const struct policy_key *key)
{
    return key->type >= TYPE_LIST;
}

/* Both ignore case, and suggest what was meant. */
int section_find(const char *section, const char **out, struct error *error);
int key_find(const char *section, const char *name, const struct policy_key **out, struct error *error);

/* Parses a checked `value` into its field of `plan`. Text isn't copied, but list items are. */
int key_store(const struct policy_key *key, const char *value, struct plan *plan, struct error *error);
