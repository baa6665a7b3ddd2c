#include "root/keeper/login/idleness.h"

#include "lib/base/deadline.h"
#include "root/keeper/core/helpers.h"
#include "root/keeper/core/logging.h"
#include "root/keeper/login/admission.h"
#include "root/keeper/session/sessions.h"

static int64_t idle_since; /* 0 while it isn't */
static bool is_rest_forbidden;

static bool has_been_idle_for(uint64_t seconds)
{
    return now_ms() >= idle_since + (int64_t)seconds * 1000;
}

/*
 * After any trouble the next login begins afresh, and after an upgrade, or frequent logins would keep the old
 * programs for ever. And mount points in a grant go only with the keeper.
 */
static bool may_rest(void)
{
    return !is_rest_forbidden && admissions_last_succeeded() && plans_are_sound() && !log_has_failed() &&
           !plans_latest()->sealed->mounts_on_host && !helpers_were_replaced();
}

enum idleness idleness_review(void)
{
    /* A login that is refused doesn't renew the hold. */
    if (!LIST_EMPTY(&sessions) || sandbox_shared())
        idle_since = 0;
    else if (idle_since == 0)
        idle_since = now_ms();

    if (idle_since == 0 || admissions_are_waiting())
        return KEEPER_STAYS;
    if (volume_lasting() && !has_been_idle_for(plans_latest()->sealed->hold))
        return KEEPER_STAYS;
    if (may_rest() && !has_been_idle_for(plans_latest()->sealed->hold + plans_latest()->sealed->ready))
        return KEEPER_RESTS;
    return KEEPER_LEAVES;
}

void idleness_forbid_rest(void)
{
    is_rest_forbidden = true;
}
