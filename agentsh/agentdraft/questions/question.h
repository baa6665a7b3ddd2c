/* One question, and the two ways of putting it. Neither shares a screen or a keyboard with the agent. */
#pragma once

#include "lib/base/question_protocol.h"

#include <stdbool.h>

struct question {
    const char *agent, *draft;
    const char *target; /* HOST:PORT, checked */
};

/* An answer as an exit status, apart from those of a failure or a signal. */
#define STATUS_OF_ANSWER(answer) (100 + (int)(answer))

/* The two that ask give ANSWER_NONE if the person has waved it away, or -1 if it couldn't be shown. */

bool popup_is_possible(void);
/* It closes when this process ends. */
int popup_ask(const struct question *question);
/* What runs in it: agentdraft POPUP_OPTION AGENT DRAFT TARGET PID. */
#define POPUP_OPTION "--popup"
int popup_main(int argc, char **argv);

bool notification_is_possible(void);
/* SIGTERM takes it down. */
int notification_ask(const struct question *question);
