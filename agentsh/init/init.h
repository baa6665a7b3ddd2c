/* PID 1 of a sandbox: it builds the root, gives up its capabilities, and reaps orphans. */
#pragma once

#include "planner/layout.h"

/* The fds of MESSAGE_SANDBOX_READY. */
enum sandbox_fd {
    SANDBOX_ROOT, /* O_PATH */
    /* The rest are the proxy's listening sockets. */
};

struct init {
    pid_t pid;
    int pidfd;
    int channel; /* brings MESSAGE_SANDBOX_READY or MESSAGE_REFUSED. Closing it ends the sandbox */
};

/* Returns at once, while init builds. The caller must have a single thread. */
int init_start(const struct plan *plan, const struct account *account, const struct layout *layout,
               struct init *out, struct error *error);
