/* Which requests of a service are GraphQL, and its mutation lines: "NAME [/OWNER/REPOSITORY]". Pure. */
#pragma once

#include "lib/policy/policy.h"

/* Whether the gateway reads it as GraphQL. `path` is from request_path_read(). */
bool request_is_graphql(const struct service *service, const char *method, const char *path);

/* With a NULL repository: whether it may be made anywhere. */
bool service_may_mutate(const struct service *service, const char *mutation, const char *repository);
/* Whether it is judged by its repository. Beside any line that has one it is, so that a refusal offers no
 * wider line than the policy's own. */
bool service_ties_mutation(const struct service *service, const char *mutation);
/* The member of a GitHub mutation's input that has the id of what it changes, or NULL if we know of none. */
const char *mutation_subject(const char *mutation);

/* See `check` in struct policy_key. */
int check_mutation(char *value, struct error *error);
