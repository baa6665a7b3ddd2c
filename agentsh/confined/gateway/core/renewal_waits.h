/* Waiting for a key to be renewed. The gateway goes on with all else meanwhile. */
#pragma once

#include "confined/gateway/core/runtime.h"
#include "lib/base/protocol.h"

struct renewal {
    LIST_ENTRY(renewal) link;
    struct renewal_request request;
    struct event *wake; /* NULL unless it is awaited */
};

/* `wake` is made active once the key's file is worth reading again. */
void renewal_await(struct renewal *renewal, const char *service, uint64_t useless, struct event *wake);
/* Harmless if it isn't awaited. */
void renewal_cancel(struct renewal *renewal);
/* For the keeper's answer. */
void renewals_end(const struct renewal_request *request);
