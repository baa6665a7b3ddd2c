#pragma once

#include "lib/base/paths.h"

/* Without any of these, agents can't log in or can't use what their policy gives them. */
#define INSTALLED_FILES                                                                                      \
    PAMDIR "/pam_agentsh.so", PAMDIR "/pam_succeed_if.so", PAMDIR "/pam_permit.so", SHELL_PROGRAM,           \
        KEEPER_START_PROGRAM, KEEPER_PROGRAM, PLANNER_PROGRAM, INIT_PROGRAM, SCOPE_PROGRAM, LOGGER_PROGRAM,  \
        EXEC_CHECK_PROGRAM, GATEWAY_PROGRAM, RESOLVER_PROGRAM, MAKE_CA_PROGRAM, KEY_READER_PROGRAM,          \
        RENEWER_PROGRAM, DEFAULT_POLICY
