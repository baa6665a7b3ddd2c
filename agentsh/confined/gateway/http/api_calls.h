/* Which call of an API a request is, by its head. Pure. */
#pragma once

#include "confined/gateway/bodies/fields.h"
#include "confined/gateway/http/head.h"

/* NULL for a service whose bodies aren't read. */
const struct api_reader *api_reader_of(const struct service *service, const struct endpoint *host);
/* The same, for a host that may have several APIs. */
const struct api_reader *api_reader_at(const struct service *service, const struct endpoint *host,
                                       const char *path);

/* Whether the head leaves a server no way to read the body but as that type, in UTF-8. */
bool body_is_plain(const struct head *request, const char *type, struct verdict *verdict);

/* Whether it offers a WebSocket in place of a POST, which the client can make instead. */
bool call_has_plain_form(const struct api_reader *api, const struct head *request, const char *path);

/*
 * Returns whether it passes so far. Sets *call if its body is still to be judged, or else to NULL. Takes out
 * the headers that would change how the reply is written.
 */
bool call_judge(const struct api_reader *api, struct head *request, const char *path, struct verdict *verdict,
                const struct call **call, struct order *order);
