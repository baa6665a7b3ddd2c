/*
 * A thread that splices from an empty pipe into a file counts as writing until the pipe has data. A freeze
 * waits for it, while every other writer waits for the freeze, and one of those may be feeding that pipe.
 * Interrupted, the thread starts its call again without noticing, and this time waits behind the freeze.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* An account, and the users of its containers. */
struct splicers {
    uid_t uid;
    uint32_t first_container_id; /* 0 for none */
};

/* Starts a child that interrupts their splices, again and again. Returns its pid, or -1 with errno. */
pid_t splicers_prod(const struct splicers *who);
/* Ends that child. */
void splicers_leave_alone(const pid_t *prodder);
