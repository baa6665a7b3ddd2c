/* The one way in which the keeper starts a process. Whatever may block is a helper's job. */
#pragma once

#include "lib/base/message.h"
#include "root/keeper/core/allowed_requests.h"
#include "root/keeper/core/loop.h"

struct job {
    /* A function, whose result is the exit status of a copy of the keeper with no fds but `fds`. */
    int (*run)(void *owner);
    /* Or a program. Its fd 3 is a channel, and `fds` follow. See lib/base/helper.h. */
    enum asker program;
    const char *const *arguments; /* ends with NULL */
    const int *input;             /* its standard input, if any */

    const int *fds;
    size_t fd_count;
    const struct message *first_message; /* waits for it in the channel, if any */
    uint64_t patience_ms;                /* after which it is killed; 0 for no end */

    void *owner;
    /* The owner's state, if what the helper may ask depends on that. */
    unsigned (*state_of)(const void *owner);
    /* Gets any message that allowed_requests.c allows, and may take its fds. The body ends with a NUL. */
    void (*on_message)(void *owner, struct message *message);
    void (*on_refusal)(void *owner, const char *text);
    /* Called once, last. `result` is 0 or a negative errno: its exit status, -EINTR or -ETIMEDOUT. */
    void (*on_end)(void *owner, int result, const struct error *why);
};

struct helper;

/* Opens the programs, so that after an upgrade this keeper goes on running those of its own release. */
void helpers_prepare(void);
bool helpers_were_replaced(void);

/* *out, unless `out` is NULL, holds the helper until it has ended or is disowned, and is NULL after that. */
int helper_start(const struct job *job, struct helper **out, struct error *error);
pid_t helper_pid(const struct helper *helper);
int helper_send(const struct helper *helper, const struct message *message);
void helper_set_patience(struct helper *helper, uint64_t milliseconds);
/* Returns WAITING, and what it last announced, or else `usual`. */
int helper_waits_for(const struct helper *helper, const char *usual, struct error *error);
/* Whether it is known to have exited, although on_end has yet to be called. */
bool helper_has_exited(const struct helper *helper);
/* These take NULL too. */
void helper_kill(const struct helper *helper);
/* Passes on the messages that have come, and then nothing more. */
void helper_disown(struct helper *helper);

/* Has a helper do the last close of *fd, which may block. `job` gives only the owner and on_end. */
void helper_close(int *fd, struct job job, struct helper **out);

/* How many of that program, or with KEEPERS_COPY of those, have yet to exit. The disowned count too. */
unsigned helpers_running(enum asker program);
/* Returns whether the process was a helper. */
bool helpers_on_exit(pid_t pid, int status);
