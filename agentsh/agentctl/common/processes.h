/* Finding an account's processes. */
#pragma once

#include "lib/base/error.h"

#include <stddef.h>
#include <sys/types.h>

struct processes {
    pid_t *pids;
    size_t count;
};

/*
 * The live processes whose real, effective, saved or filesystem uid is `uid`. Free `out` whatever the result.
 */
int processes_of(uid_t uid, struct processes *out, struct error *error);
void processes_free(struct processes *processes);

/* For asking about many accounts after one look at /proc. */
struct process_owners {
    struct process_owner {
        pid_t pid;
        uid_t uids[4];
    } * items;
    size_t count;
};

int process_owners_read(struct process_owners *out, struct error *error);
void process_owners_pick(const struct process_owners *owners, uid_t uid, struct processes *out);
void process_owners_free(struct process_owners *owners);

/* For the caller to free, and "" if there is none: a field of its status file; its cmdline, with spaces. */
char *process_status(pid_t pid, const char *field);
char *process_command(pid_t pid);
