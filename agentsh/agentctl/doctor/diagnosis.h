/* What the doctor's checks are given, and how they report. */
#pragma once

#include "agentctl/check/checked_policy.h"
#include "agentctl/common/processes.h"
#include "lib/base/json.h"

enum level {
    LEVEL_OK,
    LEVEL_NOTE,    /* true of every machine */
    LEVEL_WARNING, /* something is weaker, or won't work, or couldn't be checked */
    LEVEL_FAULT,   /* an agent can get round its sandbox, or can't log in */
    LEVEL_COUNT
};

struct patient {
    struct checked_policy policy; /* its `filter` is NULL if the plan is unusable */
    struct error policy_error;    /* empty if the policy is sound */
};

struct doctor {
    struct strings members; /* of the agent group, in the local /etc/group */
    struct strings names;   /* of all agents: those, and the ones that only their shell makes so */
    struct patient *agents; /* the ones that have an account, whichever is being examined */
    size_t agent_count;
    struct process_owners owners;
    json_t *findings;
    size_t counts[LEVEL_COUNT];
    bool json;

    /* What is being checked. */
    const char *check;
    const struct patient *agent; /* NULL for the machine */
    bool troubled;
};

/* Every warning and fault has a `cure`. For the other levels it is NULL. */
void report(struct doctor *doctor, enum level level, const char *cure, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Reports that all is well, unless this check has found otherwise. */
#define report_sound(doctor, ...)                                                                            \
    ((doctor)->troubled ? (void)0 : report((doctor), LEVEL_OK, NULL, __VA_ARGS__))
/* Shows the error whole, with any cure that it names, and then the doctor's own. */
void report_error(struct doctor *doctor, enum level level, const struct error *error, const char *cure);
/* A danger is a fault. `fallback` is the cure of a finding that has none. */
void report_findings(struct doctor *doctor, const struct findings *findings, const char *fallback);
