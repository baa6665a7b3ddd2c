#include "root/keeper/login/draft_runs.h"

#include "lib/base/deadline.h"
#include "root/keeper/core/logging.h"

#include <sys/param.h>
#include <time.h>

#define NOTICE_MS 200      /* for the last notice to be shown, or saved */
#define FIRST_RUN_MS 15000 /* an onlooker may come that long before the run that it is for */

void draft_run_clear_way(const struct session *session, const struct draft_place *place)
{
    struct sandbox *sandbox;

    if (session->request.draft.terms.role != ROLE_STOPPER || !place->draft[0])
        return;
    LIST_FOREACH (sandbox, &sandboxes, link)
        if (sandbox_is_at(sandbox, place))
            sandbox_end(sandbox, "stopped");
}

static void on_time_up(int fd, short what, void *data)
{
    struct sandbox *sandbox = data;
    struct session *session;
    (void)fd, (void)what;

    if (sandbox->is_out_of_time) {
        sandbox_end(sandbox, "time limit");
        return;
    }
    LIST_FOREACH (session, &sessions, link) {
        if (session->sandbox != sandbox || session->request.draft.is_chore)
            continue;
        struct log_entry entry = session_record(session, EVENT_LIMIT, BUDGET_NONE);
        SET_TEXT(entry.limit.key, "time");
        log_send(&entry, NULL);
        streams_notify(&session->streams, "the run has reached its time limit (agentdraft run --time)");
    }
    sandbox->is_out_of_time = true;
    timer_set(sandbox->time_limit, NOTICE_MS);
}

/* Where the draft runs under an older policy, in a sandbox that no login can join. */
static const struct sandbox *running_elsewhere(const struct sandbox *own)
{
    const struct sandbox *sandbox;

    if (!own->place.draft[0])
        return NULL;
    LIST_FOREACH (sandbox, &sandboxes, link)
        if (sandbox != own && sandbox_is_at(sandbox, &own->place) && !sandbox_is_over(sandbox) &&
            sandbox->has_had_run)
            break;
    return sandbox;
}

static void set_limits(struct sandbox *sandbox, const struct run_limits *limits)
{
    const struct run_limits before = sandbox->limits;

    sandbox->limits = *limits;
    if (limits->budget.run != before.budget.run)
        gateway_limit_spending(sandbox->gateway, &limits->budget);
    if (limits->ends_ms == before.ends_ms)
        return;
    event_drop(&sandbox->time_limit);
    sandbox->is_out_of_time = false;
    if (limits->ends_ms) {
        sandbox->time_limit = timer_new(on_time_up, sandbox);
        timer_set(sandbox->time_limit, (uint64_t)MAX(limits->ends_ms - now_ms(), 1));
    }
}

static struct run_limits limits_brought(const struct session *session)
{
    const struct run_terms *terms = &session->request.draft.terms;
    struct run_limits limits = {0};

    if (terms->spend)
        limits.budget = (struct run_budget){strtoull(session->id, NULL, 16), terms->spend, time(NULL)};
    if (terms->seconds)
        limits.ends_ms = now_ms() + (int64_t)terms->seconds * 1000;
    return limits;
}

static int require_counting(const struct sealed_plan *sealed, struct error *error)
{
    if (!sealed->own_network)
        return fail(error, ENOTSUP,
                    "--spend can't count any request with [network] mode = host; use mode = allow, with an "
                    "agent's preset");
    if (sealed->has_uncounted_models)
        return fail(
            error, ENOTSUP,
            "--spend can't count requests to a model's provider that [network] allow or api = none "
            "lets through unread; reach it by an agent's preset, and name the rest in [network] deny");
    return 0;
}

int draft_run_begin(const struct session *session, struct error *error)
{
    const struct draft_request *request = &session->request.draft;
    const struct run_terms *terms = &request->terms;
    const bool brings_limits = terms->spend || terms->seconds;
    struct sandbox *sandbox = session->sandbox;

    if (!run_terms_valid(terms) || (!request->name[0] && (terms->role || brings_limits)))
        return fail(error, EINVAL,
                    "the login's terms make no sense, or name no draft; unset " TERMS_VARIABLE);

    if (terms->spend) {
        const int r = require_counting(session->plan->sealed, error);
        if (r < 0)
            return r;
    }
    /* Nothing tells one login's requests from another's, nor the processes that they have left behind. */
    const struct sandbox *const earlier = running_elsewhere(sandbox);
    if (brings_limits && (sandbox->has_had_run || earlier))
        return fail(error, EBUSY,
                    "the draft is running, and a run that joins it shares its limits; leave out --spend and "
                    "--time, or stop it first");

    /* The ledger counts by run, so two sandboxes can share one budget. */
    if (!sandbox->has_had_run) {
        const struct run_limits limits = earlier ? earlier->limits : limits_brought(session);
        set_limits(sandbox, &limits);
    }
    const bool is_run = !request->is_chore && terms->role != ROLE_ATTACHER;
    if (is_run && sandbox->limits.budget.amount && require_counting(session->plan->sealed, error) < 0)
        return fail(error, ENOTSUP,
                    "the draft is running with --spend, which can't hold under the policy as it is now; stop "
                    "it first");
    sandbox->has_had_run |= is_run || brings_limits;
    return 0;
}

int draft_runs_check_reload(const struct kept_plan *plan, struct error *error)
{
    const struct sandbox *sandbox;

    if (!plan->sealed->own_network || !plan->sealed->has_uncounted_models)
        return 0;
    LIST_FOREACH (sandbox, &sandboxes, link)
        if (sandbox->limits.budget.amount && !sandbox_is_over(sandbox))
            return fail(
                error, EBUSY,
                "the draft %s is running with --spend, and these rules would let requests to a model's "
                "provider through uncounted; stop it first, or name the provider in [network] deny",
                sandbox->place.draft);
    return 0;
}

static bool is_onlooker(const struct session *session)
{
    return session->request.draft.terms.role == ROLE_ONLOOKER;
}

static bool has_only_onlookers(const struct sandbox *sandbox)
{
    const struct session *session;
    unsigned onlookers = 0;

    LIST_FOREACH (session, &sessions, link)
        onlookers += session->sandbox == sandbox && is_onlooker(session);
    return onlookers == sandbox->logins;
}

void draft_runs_review(void)
{
    struct session *session;

    LIST_FOREACH (session, &sessions, link) {
        struct sandbox *sandbox = session->sandbox;
        if (!is_onlooker(session) || !has_only_onlookers(sandbox) ||
            (!sandbox->has_had_run && now_ms() < session->started_ms + FIRST_RUN_MS))
            continue;
        if (!sandbox->plan->sealed->linger)
            sandbox_end(sandbox, "logout");
        session_end(session, "logout");
    }
}
