/* From the head that a client sent to the head that a server gets, or to a refusal. */
#pragma once

#include "confined/gateway/bodies/fields.h"
#include "confined/gateway/core/rulebook.h"
#include "confined/gateway/http/head.h"
#include "confined/gateway/http/issued_tokens.h"
#include "confined/gateway/http/masks.h"
#include "confined/gateway/http/narrow_writes.h"
#include "confined/gateway/http/signing.h"
#include "confined/gateway/http/token_net.h"

struct route {
    struct lease lease; /* not yet begun */
    unsigned edition;   /* of the rules that chose it */
    bool is_secure, stops_at_upstream, is_grpc;
    struct bytes head;  /* as it is to be sent, key and all */
    bool is_keyed_last; /* it has no `head` until then: see keying.h */
    struct signing signing;
    struct mask mask;
    struct token_net net;
    struct refusal refusal;
    struct endpoint wanted; /* has a port if no rule names it, and that alone is in the way */

    char *service, *path; /* NULL unless it is a request to a service */
    const char *reason;
    char needs[NEED_SIZE]; /* see struct verdict */
    bool is_allowed;
    bool refusal_lasts; /* asking again won't help, whatever its status suggests */

    const struct api_reader *api; /* NULL unless the service's bodies are read */
    const struct call *call;      /* NULL unless this one's is to be */
    bool is_lfs, must_be_lfs_download;
    struct narrow_write write;
    enum issuing issuing; /* what its answer may bring */
    int64_t announced_size;
    struct order order;
};

/* `site` is where the client believes itself to be, or NULL at the proxy. `out` points into `request`.
 * At the proxy, a host that is wanted is left for the caller to refuse. */
void route_find(const struct endpoint *site, struct head *request, struct route *out);
/* Judges the same request anew, once the rules have what it wanted. */
void route_find_again(bool is_at_site, struct head *request, struct route *route);
/* By the rules of this moment. Had they stopped allowing the request, its lease would have been cut. */
const struct service *route_service(const struct route *route);
/* Writes the route's head anew, with that key. The error is fit for the agent to see. */
int route_put_key(struct route *route, const struct service *service, struct head *request, struct bytes *key,
                  struct error *error);
void route_refuse(struct route *route, const struct verdict *verdict);
void route_free(struct route *route);
