/* Signs a request to a service that has sigv4, in place of whatever its client did with the stand-ins. Pure.
 */
#pragma once

#include "confined/gateway/bodies/body_verdict.h"
#include "confined/gateway/http/masks.h"
#include "confined/gateway/http/sigv4.h"

#define SIGNED_BODY_MAX (64 << 20)

struct signing {
    bool needs_body; /* all of it, before the head can be signed */
    char payload[SHA256_HEX_SIZE];
};

/* Returns whether it can be signed. Takes out what is left of the client's signature. */
bool signing_begin(struct signing *signing, const struct service *service, const struct endpoint *target,
                   struct head *request, struct verdict *verdict);
/* Leaves the body as it is, and gives the request its length. */
void signing_take_body(struct signing *signing, struct head *request, struct evbuffer *body);
/* Sets *out to the lines to add. `key` is the credentials' text, and `authority` is as Host will have it. */
int signing_finish(const struct signing *signing, const struct service *service, const char *authority,
                   const struct head *request, const char *key, struct mask *mask, struct bytes *out,
                   struct error *error);
/* Whether AWS says by that head that it doesn't know the credentials, or no longer. */
bool signing_was_refused(const struct head *response);
