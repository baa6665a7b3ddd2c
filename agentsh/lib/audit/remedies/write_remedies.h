/* The lines that would allow a refused push, LFS upload or mutation. */
#pragma once

#include "lib/audit/remedies/current_policy.h"
#include "lib/base/json.h"

/* Adds to the remedy for a request's record. Returns false if that was refused for another reason. */
bool add_write_remedy(json_t *remedy, json_t *record, const struct current_policy *current);
