/* Turns what the gateways report into records. They read the agent's bytes, so none of that is trusted. */
#pragma once

#include "lib/audit/events/log_entry.h"
#include "lib/base/message.h"

#include <event2/event.h>

/* For an ENTRY_GATEWAY. Takes the message's fds. */
void gateway_reports_begin(struct event_base *loop, const struct log_entry *entry, struct message *message);
/* Logs all that the gateway of that number has left behind. */
void gateway_reports_end(uint64_t number);
/* Tells a gateway that its notice has been written. */
void gateway_reports_confirm(struct notice_id notice);

/* Logs what has been reported until now, and the traffic that is due. All that of `session` is, if not NULL.
 */
void gateway_reports_catch_up(const char *session);
