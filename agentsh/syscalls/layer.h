/*
 * A filter is a chain of layers. libseccomp compiles each, and a call that one leaves open goes to the next.
 */
#pragma once

#include "syscalls/filter.h"

#include <seccomp.h>

/* Stand-ins that no profile can produce. */
#define ACTION_NEXT SCMP_ACT_TRACE(0xffff)
#define ACTION_QUIET(code)                                                                                   \
    SCMP_ACT_TRACE(0x8000 | (code)) /* an errno from the kernel itself, and not logged */
#define IS_QUIET(action) (((action) & ~0xfffU) == ACTION_QUIET(0))

#define PASS_CHECK_LENGTH 7
#define ARCHITECTURES_MAX 8

/* The kernel reads most arguments as 32 bits, so the upper half must not count. */
#define LOW_BITS(index, mask, value) ((struct scmp_arg_cmp){(index), SCMP_CMP_MASKED_EQ, (mask), (value)})
#define LOW_EQUAL(index, value) LOW_BITS(index, 0xffffffffU, value)

/* What the layers of one filter share. */
struct chain {
    uint32_t architectures[ARCHITECTURES_MAX]; /* beside the native one */
    size_t architecture_count;
    int newest; /* the highest call number that a rule names */
};

struct layer {
    struct chain *chain;
    scmp_filter_ctx context;
    uint32_t fallback;
    size_t rule_count;
    int result; /* the first failure; later calls do nothing */
};

void layer_open(struct layer *layer, struct chain *chain, uint32_t fallback);
void layer_free(struct layer *layer);

/* Ignores a name that libseccomp doesn't know. */
void layer_add(struct layer *layer, uint32_t action, const char *syscall, const struct scmp_arg_cmp tests[],
               size_t count);
/* `names` are separated by spaces. */
void layer_add_all(struct layer *layer, uint32_t action, const char *names);

/* Appends the layer's code to `filter`. */
int layer_emit(struct layer *layer, struct filter *filter);

/* The profiles: each opens the last layer of the chain. */
void default_profile(struct layer *layer, struct chain *chain);
int import_profile(const struct bytes *json, struct layer *layer, struct chain *chain, struct error *error);
