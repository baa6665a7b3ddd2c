/* approve, allow and revoke, as the rule of agentctl add --for lets an agent's owner run them. */
#pragma once

#include "lib/policy/access.h"

/* Without root, becomes the same command under sudo if that needs no password. Otherwise it returns. */
void owner_use_sudo(int argc, char **argv);

/* Who is behind this command. */
const char *invoker_name(void);

enum standing {
    STANDING_ROOT,  /* `ask` doesn't bound her */
    STANDING_OWNER, /* nothing but the owner's rule lets her run the command */
    STANDING_BOTH,  /* the owner's rule has spared her the password that her other rule may want */
};

/* Returns an enum standing, for allow or revoke of that account. */
int invoker_standing(const char *command, const char *account, struct error *error);
/*
 * Becomes the invoker's own sudo of the command, in a form that the owner's rule doesn't fit. So sudo decides
 * by her other rule, and asks for her password if that says so. `period` may be NULL.
 */
int invoker_repeat_as_administrator(const char *command, const char *account, const char *rule,
                                    const char *period, struct error *error);

/* Fails unless the rule is the owner's to add or to take out. */
int owner_check_rule(const char *account, const struct access *access, const struct network_rule *rule,
                     struct error *error);
