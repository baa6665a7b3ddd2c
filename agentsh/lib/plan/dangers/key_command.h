/*
 * A volume's or a service's key command runs outside every sandbox. Whoever runs it insists only that the
 * program is root's, but a script that it is given, or its interpreter, is as much its code.
 */
#pragma once

#include "lib/plan/dangers/dangers.h"
#include "lib/policy/policy.h"

/* Adds to `consulted` each path that it has found to be safe. */
void find_key_command_dangers(const struct policy *policy, struct dangers *out, struct strings *consulted);
/* For whoever is about to run the volume's outside a login: fails as a login would. */
int key_command_vet(const struct policy *policy, struct error *error);
