/* approve, allow and revoke, as the rule of agentctl add --for lets an agent's owner run them. */
#pragma once

#include "lib/policy/access.h"

/* Without root, becomes the same command under sudo if that needs no password. Otherwise it returns. */
void owner_use_sudo(int argc, char **argv);

/* Who is behind this command. */
const char *invoker_name(void);
/* 1 if nothing but the owner's rule has let her run that command for the account, and so `ask` bounds her. */
int invoker_is_mere_owner(const char *command, const char *account, struct error *error);

/* Fails unless the rule is the owner's to add or to take out. */
int owner_check_rule(const char *account, const struct access *access, const struct network_rule *rule,
                     struct error *error);
