/*
 * Tokens that a server issues for the client to present next: a registry's, and those for LFS's objects.
 * One may be as good as the key that earned it, so the gateway keeps it, and the agent gets a stand-in. Nor
 * can the agent pass a key of its own off as one, as each goes only where the server's own words send it.
 */
#pragma once

#include "confined/gateway/http/head.h"
#include "lib/base/json.h"

enum issuing {
    ISSUES_NOTHING,
    ISSUES_REGISTRY_TOKEN,
    ISSUES_LFS_LINKS,
};

/* Where a request goes. */
struct place {
    const struct endpoint *at;
    const char *path; /* from request_path_read() */
    const struct service *service;
};

/* A registry's 401 says who issues its tokens. */
void note_challenge(const struct endpoint *registry, const struct head *response);
bool is_realm(const struct place *place);
bool service_has_password(const struct service *service);
bool asks_for_registry_token(const struct head *request, const struct place *place);

enum swap {
    SWAP_DONE,
    SWAP_NEEDLESS,
    SWAP_UNREAD, /* it isn't one JSON object */
};

/* Puts stand-ins in a whole answer from that place. */
enum swap swap_issued_tokens(enum issuing issuing, const struct place *issuer, const struct access *access,
                             struct evbuffer *answer);

/* What to send for the request's Authorization, if that is a stand-in for a token that may go there. Or NULL.
 */
const char *issued_authorization(const struct head *request, const struct place *place);
/* Whether LFS's server has sent its client there with an object, for a repository that may still be pushed
 * to. */
bool is_offered_upload(const struct head *request, const struct place *place, const struct access *access);
