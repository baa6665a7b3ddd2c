/*
 * What lingers in a shared sandbox can use up the account's memory or processes, and so keep out the very
 * login that would clean up. That login is lent a small reserve, until there is room without it.
 */
#include "keeper/keeper.h"

struct room {
    uint64_t memory, processes;
};

static const struct room one_login = {8 << 20, 4}, reserve = {32 << 20, 8};
static struct room lent;
static uint64_t oom_kills_when_lent;

static bool is_short(uint64_t used, uint64_t needed, uint64_t limit, uint64_t extra)
{
    return limit != UNLIMITED && used + needed > limit + extra;
}

/* The part of the reserve that a login needs, if the limits are this much wider. */
static struct room shortage(struct room extra)
{
    const struct plan *plan = &keeper.setup->plan;
    struct cgroup_counts used;

    cgroup_read_usage(&keeper.cgroup, &used);
    const bool memory = is_short(used.memory, one_login.memory, plan->limits.memory, extra.memory) &&
                        is_short(used.memory, one_login.memory, plan->limits.memory,
                                 extra.memory + cgroup_read_cache(&keeper.cgroup));
    const bool processes =
        is_short(used.processes, one_login.processes, plan->limits.processes, extra.processes);
    return (struct room){memory ? reserve.memory : 0, processes ? reserve.processes : 0};
}

static void lend(struct room room)
{
    struct plan wider = keeper.setup->plan;
    struct cgroup_counts strikes;
    struct error ignored; /* the limits stay as they were */

    wider.limits.memory += room.memory;
    wider.limits.processes += room.processes;
    cgroup_read_strikes(&keeper.cgroup, &strikes);
    if (!lent.memory)
        oom_kills_when_lent = strikes.oom_kills;
    if (cgroup_set_limits(&keeper.cgroup, &wider, &ignored) == 0)
        lent = room;
}

uint64_t reserve_make_room(void)
{
    const struct room needed = keeper.shared ? shortage((struct room){0}) : (struct room){0};
    if (!needed.memory && !needed.processes)
        return 0;
    lend(needed);

    /* The kernel's own caches count as used too, so only a kill proves that the memory has run out. */
    const struct room beyond = shortage(reserve);
    struct cgroup_counts strikes;
    cgroup_read_strikes(&keeper.cgroup, &strikes);
    if (!keeper.shared->logins &&
        (beyond.processes || (beyond.memory && strikes.oom_kills > oom_kills_when_lent))) {
        json_object *record = audit_record("sandbox_reset", NULL);
        json_put_text(record, "limit", beyond.processes ? "processes" : "memory");
        audit_write(record, BUDGET_NONE);
        sandbox_end_and_wait(keeper.shared, "no room");
    }
    return lent.processes;
}

void reserve_take_back(void)
{
    if (!lent.memory && !lent.processes)
        return;
    const struct room needed = shortage((struct room){0});
    if (!needed.memory && !needed.processes)
        lend(needed);
}
