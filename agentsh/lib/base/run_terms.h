/* What a login to a draft may ask for besides its name. None of it gives the agent more than its policy does.
 */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* "ROLE,SPEND,SECONDS", in digits: beside DRAFT_VARIABLE, or over ssh after `--draft NAME [--chore]`. */
#define TERMS_VARIABLE "AGENTSH_DRAFT_TERMS"
#define TERMS_OPTION "--terms"
#define TERMS_TEXT_SIZE 64

enum run_role {
    ROLE_ORDINARY,
    ROLE_DETACHED, /* it outlives the ssh connection that began it */
    ROLE_ONLOOKER, /* it ends with the draft's last other login */
    ROLE_STOPPER,  /* all that runs in the draft is ended first */
    ROLE_ATTACHER, /* it is no run, but the terminal of one */
    ROLE_COUNT
};

struct run_terms {
    uint64_t role;
    /* For the whole sandbox, from this login on. 0 is no limit. */
    uint64_t spend, seconds;
};

static inline bool run_terms_valid(const struct run_terms *terms)
{
    return terms->role < ROLE_COUNT && terms->spend <= INT64_MAX && terms->seconds <= INT32_MAX;
}

static inline bool run_terms_parse(const char *text, struct run_terms *out)
{
    uint64_t *const fields[] = {&out->role, &out->spend, &out->seconds};

    for (size_t i = 0; i < 3; i++) {
        const size_t digits = strspn(text, "0123456789");
        if (!digits || text[digits] != ",,"[i])
            return false;
        *fields[i] = strtoull(text, NULL, 10);
        text += digits + 1;
    }
    return run_terms_valid(out);
}

static inline void run_terms_format(const struct run_terms *terms, char out[TERMS_TEXT_SIZE])
{
    snprintf(out, TERMS_TEXT_SIZE, "%" PRIu64 ",%" PRIu64 ",%" PRIu64, terms->role, terms->spend,
             terms->seconds);
}
