/*
 * The outcome of a key's last renewal. It is a file below /run that only root can open, so it outlasts a
 * keeper but not a reboot. The renewer writes it, and the key reader hands it to gateways.
 */
#pragma once

#include "lib/base/files.h"
#include "lib/policy/policy.h"

#include <time.h>

#define DEFAULT_LIFETIME 300 /* seconds, of a key that doesn't say when it ends */
#define EXPIRY_MARGIN 60     /* by so much, one that does is renewed sooner */
#define RENEWED_ACCOUNT_SIZE 80

struct renewed_key {
    uint64_t serial; /* differs with each renewal. 0 if there has been none */
    time_t until;
    time_t strained_until;              /* each early renewal adds to this */
    struct bytes key;                   /* its data is NULL after a failure */
    struct error failure;               /* fit for the agent to see */
    char account[RENEWED_ACCOUNT_SIZE]; /* of a ChatGPT login, or empty */
};

/* Whatever can't be read counts as no renewal. */
void renewed_key_parse(const struct bytes *text, struct renewed_key *out);
struct bytes renewed_key_text(const struct renewed_key *renewed);
void renewed_key_free(struct renewed_key *renewed);

/* For `until`. `expiry` is the one that came with the key, or 0. */
time_t renewed_key_end(const struct service *service, time_t expiry, time_t now);
bool renewed_key_is_live(const struct renewed_key *renewed, time_t now);
/*
 * The agent can have a server refuse any key, and can ask again after any failure. So such early renewals are
 * rationed: a few at once, and then one in every few seconds.
 */
bool renewed_key_may_be_replaced(const struct renewed_key *renewed, time_t now);
/* The next one's `strained_until`. */
time_t renewed_key_strain(const struct renewed_key *renewed, time_t now);

/* Services whose keys come from the same source share a file, and a changed source gets another. */
char *renewed_key_path(const struct service *service, const char *account);
/* Each is then renewed at its next use. */
int renewed_keys_forget(const char *account, struct error *error);
