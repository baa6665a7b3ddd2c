/* Who may ask what of the keeper. allowed_requests.c has the table, and all that it lacks is refused. */
#pragma once

#include "lib/base/message.h"

#include <stdbool.h>

enum asker {
    /* The programs that the keeper starts. */
    PROGRAM_PLANNER,
    PROGRAM_INIT, /* gets a new PID namespace */
    PROGRAM_VOLUME,
    PROGRAM_LOGGER,
    PROGRAM_GATEWAY,
    PROGRAM_RESOLVER,
    PROGRAM_KEY_READER,
    PROGRAM_RENEWER,
    PROGRAM_EXEC_CHECK,
    PROGRAM_BPF_LOAD,
    PROGRAM_WHY,
    PROGRAM_DRAFT_LOGIN,
    PROGRAM_COUNT,

    KEEPERS_COPY,
    ROOT_AT_SOCKET, /* the module or agentctl, with a connection's first message */
    MODULE,         /* later, on that connection */
    LOGIN_PROGRAM,  /* through the filter */
    SANDBOX,        /* any other process, through the filter */
};

/* `state` is that of the asker's session, sandbox or volume, and 0 where it has none. */
bool request_is_allowed(enum asker asker, const struct message *request, unsigned state);
