/* Has the keeper write a line to the sessions of one gateway's sandbox. */
#pragma once

#include "lib/audit/events/log_entry.h"

/* `text` may hold any bytes. */
void session_notice_send(struct notice_id id, const char *text);
