#pragma once

#include "agentctl/common/findings.h"
#include "lib/policy/access.h"

/* Finds the lines for pushes and mutations that have no effect, and the rules that lead round them. */
void check_writes(const struct policy *policy, const struct access *access, struct findings *findings);
