/*
 * A sealed plan: all that a login needs, in one block of memory that nothing can change any more. The planner
 * makes it, and the keeper and init map it. Whatever varies in size follows the header, at an offset.
 */
#pragma once

#include "lib/base/protocol.h"
#include "lib/base/text.h"
#include "lib/plan/sealed/steps.h"
#include "lib/seccomp/verdict.h"

#include <sys/stat.h>

/* Raise it with any change to this file. A keeper runs the planner and init that it started with. */
#define SEALED_VERSION 10
#define SEALED_SIZE_MAX (128U << 20)

typedef uint32_t text_at; /* 0 for none */

struct span {
    uint32_t at, count;
};

struct sealed_step {
    enum step_kind kind;
    unsigned flags;
    text_at target, source, text, origin;
    uint32_t binary_size;   /* of a `text` that may hold NULs, or else 0 */
    text_at locked_text;    /* in place of `text` while the volume is locked */
    uint64_t device, inode; /* a STEP_BIND's source must be this one, unless `inode` is 0 */
};

/* A file that the plan was made from, as it was then. Its path has no link in it. */
struct sealed_input {
    text_at path;
    uint32_t mode, uid, gid;
    uint64_t device, inode;
    int64_t changed_ns; /* 0 if its contents don't matter */
    text_at absent;     /* if set, all that matters of a directory's contents is that it lacks this name */
    uint32_t unused;    /* in place of padding, since plans are compared as bytes */
};

struct sealed_secret {
    text_at name, path, origin;
};

/* Where the key reader finds a key. */
struct sealed_key {
    text_at name, path;
    text_at command, user; /* if set, the renewer runs that, and writes to `path` */
    text_at login;         /* or it renews the OAuth login in this file */
};

struct sealed_limit {
    uint64_t value; /* may be UNLIMITED */
    text_at key, shown, origin;
};

struct sealed_plan {
    uint32_t version, size;
    text_at identity; /* logins whose plans agree in this and in `rules` may share a sandbox */
    text_at settings; /* the policy's part of that, for agentctl reload to compare */
    uint32_t accepted_dangers;
    bool has_uncounted_models;
    text_at danger; /* if set, why no login may use this plan. Its rules still reach running gateways */
    struct volume_spec volume;
    enum reclaim_mode reclaim;
    uint64_t hold, linger, ready, time; /* in seconds */
    struct sealed_limit limits[CONTROLLER_COUNT], logins;

    struct span steps;   /* of struct sealed_step */
    struct span ports;   /* of uint16_t: where the gateway listens inside */
    text_at rules;       /* the fingerprint of the gateway's settings */
    text_at timed_rules; /* see lib/policy/access.h */
    struct span keys;    /* of struct sealed_key */
    bool own_network, mounts_on_host;
    uint32_t first_container_id; /* 0 unless the account has containers, and its range */
    struct landlock_handled {
        uint64_t filesystem, network,
            scoped; /* the kernel's struct, which is newer than Debian 12's header */
    } landlock;     /* all 0 for none */

    bool limits_commands, records_programs;
    struct span commands; /* texts */
    struct compiled compiled;

    text_at directory;     /* where a login starts: "caller" or a path. None for the home */
    struct span variables; /* texts: see struct admission */
    struct span secrets;   /* of struct sealed_secret */
    struct span consulted; /* texts: the paths that `inputs` stand for */
    struct span inputs;    /* of struct sealed_input */
};

/* Declares `item`, a pointer to each element of the span in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type can't be parenthesized
#define FOR_EACH_SEALED(type, item, plan, span)                                                              \
    FOR_EACH_IN (item, (type *)((uintptr_t)(plan) + (span).at), (span).count)
// NOLINTEND(bugprone-macro-parentheses)

static inline const char *sealed_text(const struct sealed_plan *plan, text_at text)
{
    return text ? (const char *)plan + text : NULL;
}

static inline bool plan_has_volume(const struct sealed_plan *plan)
{
    return plan->volume.type == SCRATCH_LUKS || plan->volume.type == SCRATCH_EPHEMERAL;
}

/* Reading one. */
int sealed_map(int fd, const struct sealed_plan **out, struct error *error);
void sealed_unmap(const struct sealed_plan *plan);

/* Making one. Returns its fd. *out is shared with any child that is forked. */
int sealed_begin(struct sealed_plan **out, struct error *error);
struct span sealed_add(struct sealed_plan *plan, const void *items, size_t count, size_t item_size);
text_at sealed_add_text(struct sealed_plan *plan, const char *text);
struct span sealed_add_texts(struct sealed_plan *plan, const struct strings *texts);
struct sealed_input sealed_input_of(text_at path, const struct stat *file, bool with_contents);
/* Unmaps it. */
int sealed_finish(int fd, struct sealed_plan *plan, struct error *error);
