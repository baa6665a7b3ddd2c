/* Cuts a GraphQL document into tokens. What servers could cut otherwise is a fault. Pure. */
#pragma once

#include "lib/base/text.h"

#define GRAPHQL_TOKENS_MAX 200000

enum token_kind {
    TOKEN_END, /* of the document, or of what can be read */
    TOKEN_PUNCTUATION,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING, /* with its quotes */
};

struct tokens {
    enum token_kind kind; /* of the present one */
    const char *start;
    size_t length, count;
    const char *fault;
};

/* Goes to the first. `document` is UTF-8. */
void tokens_open(struct tokens *tokens, const char *document);
void tokens_next(struct tokens *tokens);
/* Keeps the first fault. Every token from then on is TOKEN_END. */
void tokens_fail(struct tokens *tokens, const char *fault);
bool token_is(const struct tokens *tokens, const char *text);
