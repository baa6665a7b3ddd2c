/* The body of a request to an API that the gateway reads, and its refusal. */
#pragma once

#include "confined/gateway/bodies/held_body.h"
#include "confined/gateway/http/routing.h"

/*
 * Takes what has come of the body. Returns true once that has been judged: it may go on, unless the route
 * then has a refusal.
 */
bool inspection_advance(struct held_body *body, struct evbuffer *upload, bool is_whole, struct route *route);

/* Writes a refusal as that API's clients expect it, and returns its status. */
unsigned inspection_write_error(const struct route *route, const struct refusal *refusal,
                                struct evbuffer *out);

/* As inspection_advance(), for a body that isn't judged, but must be whole to be signed. */
bool inspection_only_hold(struct held_body *body, struct evbuffer *upload, bool is_whole,
                          struct route *route);
