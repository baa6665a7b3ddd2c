/* The unprivileged part of agentctl approve, which puts one question at a time to the person. */
#pragma once

#include "lib/base/error.h"

#include <stdbool.h>

struct approver {
    const char *account, *person;
    const char *draft; /* NULL for every sandbox, or "-" if the first line of the input names it */
    bool json;
    int listener;
    int root; /* takes MESSAGE_ANSWER, with the HOST:PORT of an "always", and MESSAGE_RELOAD */
};

/* Returns at the end of standard input. */
int approver_run(const struct approver *approver, struct error *error);
