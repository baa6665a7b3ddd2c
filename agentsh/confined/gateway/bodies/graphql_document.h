/* Finds the mutations in a GraphQL document. Pure. */
#pragma once

#include "lib/base/json.h"

#define GRAPHQL_DEPTH_MAX 100

/*
 * A new list with a {"name", "arguments"} for each field at the top of any mutation, under whatever alias,
 * fragment or directive. In the arguments, variables have their values, and all that isn't an object or a
 * plain string is null. NULL, with the reason, unless the document is only queries, mutations and fragments.
 */
json_t *graphql_mutations(const char *text, const json_t *variables, struct error *error);
