/* An exchange's request, on its way to a server. */
#pragma once

#include "confined/gateway/http/exchange.h"

void on_server_change(void *owner);
bool request_is_repeatable(const struct head *request);
void dial_server(struct exchange *exchange);
/* Returns true once the body has been judged and, if it costs, the ledger has answered. */
bool request_is_decided(struct exchange *exchange);
void release_request(struct exchange *exchange);
/* Looks for the key that renews, and goes to a server if it is ready. */
enum keyed send_with_key(struct exchange *exchange);
bool exchange_is_upgraded(const struct exchange *exchange);
void pass_upload(struct exchange *exchange);
bool flush_to_server(struct exchange *exchange);
/* Nothing of the request has been sent by then. */
void offer_http2_if_needed(struct exchange *exchange);
/* Once its turn has come. */
void begin_request(struct exchange *exchange);
