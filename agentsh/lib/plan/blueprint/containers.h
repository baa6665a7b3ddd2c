/* What [syscalls] containers = yes adds to a sandbox, and what takes the place of sudo in every one. */
#pragma once

#include "lib/plan/blueprint/layout.h"

/* Adds to the policy the commands, and the host's rules for images' signatures. */
void containers_lend(struct policy *policy);
/* Sets *first_id to the start of the account's range, or to 0. */
int containers_add(struct layout *layout, const struct policy *policy, const struct account *account,
                   uint32_t *first_id, struct error *error);

/* sudo can't work, and its own message advises to change a container's configuration. */
void sudo_replace(struct layout *layout, const struct policy *policy);
