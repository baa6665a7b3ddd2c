/* Holds a GraphQL request against a service's mutation lines. Pure. */
#pragma once

#include "confined/gateway/bodies/body_verdict.h"
#include "confined/gateway/http/head.h"
#include "lib/base/json.h"

#define GRAPHQL_SUBJECTS_MAX 20

/* What the mutations change that are allowed only in some repositories. Only the server knows where that is.
 */
struct subjects {
    struct strings ids, mutations; /* in step */
};

void subjects_free(struct subjects *subjects);

/* Each returns whether it passes. Only a POST has a body to judge. */
bool graphql_judge_head(const struct head *request, struct verdict *verdict);
/* It passes only so far, if that adds any subjects. */
bool graphql_judge_body(json_t *body, struct subjects *subjects, struct verdict *verdict);

/* Makes our own request for the subjects' repositories, to go where `request` goes. */
struct head subjects_ask(const struct subjects *subjects, const struct head *request, struct evbuffer *body);
/* By the answer to that. */
bool subjects_judge(const struct subjects *subjects, unsigned status, struct evbuffer *body,
                    struct verdict *verdict);

/* Writes a refusal as GraphQL's clients show it. */
void graphql_write_error(const struct refusal *refusal, struct evbuffer *out);
