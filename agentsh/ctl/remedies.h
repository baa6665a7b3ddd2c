/* From an audit record to what was refused, and the change of policy that would allow it. */
#pragma once

#include "base/json.h"
#include "syscalls/filter.h"

/* The account's policy as it is now. */
struct current_policy {
    struct plan plan;
    struct filter *unlisted; /* its filter without the deny and kill lists */
};

/* Free `out` whatever the result. */
int current_policy_load(const char *account, struct current_policy *out, struct error *error);
void current_policy_free(struct current_policy *policy);

/*
 * NULL if the record is no refusal. Otherwise an object with `kind`, `subject`, and any of `add` (a section
 * and a line), `remove` (settings, with their origins) and `note`. An agent's words get into `add` only if
 * plain.
 */
json_object *remedy_for(json_object *record, const struct current_policy *policy);
