/* An account's cgroup, agent-NAME in the keeper's scope, on v2 or on v1. */
#pragma once

#include "policy/plan.h"

enum controller {
    CONTROL_MEMORY,
    CONTROL_PIDS,
    CONTROL_CPU,
    CONTROLLER_COUNT
};

struct cgroup {
    bool unified;
    char *directories[CONTROLLER_COUNT]; /* NULL where the host lacks the controller */
    int joins[CONTROLLER_COUNT];         /* a process joins by writing "0" to each */
    size_t join_count;
};

struct cgroup_counts {
    uint64_t memory, processes;        /* in use */
    uint64_t oom_kills, refused_forks; /* ever */
};

/* Also moves the caller, once and for all: see scope_enter(). */
int cgroup_open(const char *account, struct cgroup *out, struct error *error);
/* A finite limit without its controller is an error. */
int cgroup_set_limits(const struct cgroup *cgroup, const struct plan *plan, struct error *error);
void cgroup_read_strikes(const struct cgroup *cgroup, struct cgroup_counts *out);
void cgroup_read_usage(const struct cgroup *cgroup, struct cgroup_counts *out);
/* How much of the memory in use is page cache, which the kernel can take back. */
uint64_t cgroup_read_cache(const struct cgroup *cgroup);
void cgroup_remove(struct cgroup *cgroup);
