/* One POST to an OAuth server. It blocks. Its errors are fit for the agent to see. */
#pragma once

#include "lib/policy/services.h"

#define TOKEN_ANSWER_MAX 65536

struct token_post {
    struct service_url server;
    const char *path, *type;
    struct bytes body;
    const struct endpoint *proxy;  /* or NULL */
    const char *proxy_credentials; /* USER:PASSWORD, or NULL */
};

/* The caller frees *answer, whatever the result. */
int token_post_send(const struct token_post *post, unsigned *status, struct bytes *answer,
                    struct error *error);
