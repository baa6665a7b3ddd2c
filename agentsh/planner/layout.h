/*
 * The sandbox's root as an ordered list of steps: planned here, printed by `agentctl explain`, built by init.
 */
#pragma once

#include "base/account.h"
#include "policy/plan.h"

enum step_kind {
    STEP_BIND,       /* source: a path on the host */
    STEP_FILESYSTEM, /* source: its type; text: its options */
    STEP_COVER,      /* source: a path inside, mounted over the target if that exists */
    STEP_SYMLINK,    /* source: what it points to */
    STEP_FILE,       /* text: its contents */
    STEP_DEVICE,     /* device: its number */
    STEP_PRIVATE,    /* a directory that only root can enter */
};

enum step_flag {
    MAY_WRITE = 1,
    MAY_EXECUTE = 2,
    HAS_DEVICES = 4,
    SEALED = 8, /* made read-only once the root is complete */
};

struct step {
    enum step_kind kind;
    char *target, *source, *text;
    unsigned flags;
    dev_t device;
    const char *origin; /* the policy line that asked for it, if any */
};

struct layout {
    struct step *steps;
    size_t count;
};

/* `device` holds the volume's ext4. Without one, an account that needs a volume gets a locked workspace. */
void layout_plan(const struct plan *plan, const struct account *account, const char *device,
                 struct layout *out);
void layout_free(struct layout *layout);

static inline bool plan_needs_volume(const struct plan *plan)
{
    return plan->scratch.type == SCRATCH_LUKS || plan->scratch.type == SCRATCH_EPHEMERAL;
}
