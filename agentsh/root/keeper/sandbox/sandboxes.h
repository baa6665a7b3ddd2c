/* The account's sandboxes: one a login, or with `linger` one for all; and one for all the logins to a draft.
 */
#pragma once

#include "lib/base/draft_names.h"
#include "root/keeper/core/plans.h"
#include "root/keeper/sandbox/gateways.h"
#include "root/keeper/volume/volumes.h"

/* A draft's --spend and --time. All zeros are none. */
struct run_limits {
    struct run_budget budget;
    int64_t ends_ms;
};

struct sandbox {
    LIST_ENTRY(sandbox) link;
    unsigned number; /* for the debug log */
    enum sandbox_state state;
    struct kept_plan *plan;
    struct draft_place place;
    bool has_run_agent;    /* and not only logins that went on to a draft */
    struct volume *volume; /* NULL if it needs none, or is locked */
    bool awaits_volume;
    struct helper *init;
    int root, ruleset;
    int recorded;            /* its PID namespace, once its programs are being recorded */
    struct gateway *gateway; /* NULL unless mode = allow */
    bool has_only_proxy;
    unsigned logins; /* those that wait for it too */
    struct event *linger;
    bool has_had_run, is_out_of_time; /* see login/draft_runs.h */
    struct run_limits limits;
    struct event *time_limit;
    const char *end_reason; /* for the audit log */
    char *failure;          /* for a login that waits */
};

LIST_HEAD(sandboxes, sandbox);
extern struct sandboxes sandboxes;

static inline bool sandbox_is_over(const struct sandbox *sandbox)
{
    return sandbox->state == SANDBOX_ENDING || sandbox->state == SANDBOX_GONE;
}

static inline bool sandbox_is_at(const struct sandbox *sandbox, const struct draft_place *place)
{
    return equal(sandbox->place.owner, place->owner) && equal(sandbox->place.draft, place->draft);
}

/* Whether one built by that plan would be the same. */
static inline bool sandbox_agrees(const struct sandbox *sandbox, const struct kept_plan *plan)
{
    return plans_agree(sandbox->plan, plan) && gateway_agrees(sandbox->gateway, plan);
}

/* No login joins a sandbox of an older plan. Those in it stay until they log out. */
void sandboxes_retire_others(const struct kept_plan *plan);
/* Finds one for a login, or begins to build one. */
struct sandbox *sandbox_claim(struct kept_plan *plan, const struct draft_place *place);
/* Returns WAITING until it is built. Then sets *ruleset to the login's Landlock ruleset, if it gets one. */
int sandbox_enter(struct sandbox *sandbox, int *ruleset, struct error *error);
/* Fails, with the cause, once it is over. */
int sandbox_check_alive(const struct sandbox *sandbox, struct error *error);
void sandbox_release(struct sandbox **sandbox);
void sandbox_end(struct sandbox *sandbox, const char *reason);

/* Whether what a login leaves running may outlast it. */
bool sandbox_outlasts_login(const struct sandbox *sandbox);

/* One that takes more logins under `linger`, or NULL. One without a login comes first. */
struct sandbox *sandbox_shared(void);
/* Whether one that lingered has yet to give back its memory. */
bool sandboxes_are_draining(void);
/* Has the next login's sandbox built ahead of it, after this long, if a spare is then wanted. */
void spare_plan(uint64_t milliseconds);
/* Call it after sessions_review(), since it frees sandboxes that are over. */
void sandboxes_review(bool wants_spare);
