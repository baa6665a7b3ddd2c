/* What a request to a model uses and costs, and the limits on that, as the programs pass them to each other.
 */
#pragma once

#include <stdint.h>

/* Money is counted in billionths of a US dollar. */
#define DOLLAR UINT64_C(1000000000)
#define MODEL_NAME_SIZE 80

/* What is paid for. No kind is a part of another. The ledger stores them in this order. */
enum unit {
    UNIT_INPUT,
    UNIT_OUTPUT, /* with the model's reasoning */
    UNIT_CACHE_READ,
    UNIT_CACHE_WRITE,
    UNIT_CACHE_WRITE_1H,
    UNIT_SEARCH, /* the one that isn't a token */
    UNIT_COUNT
};
/* As price lines call them. */
#define UNIT_NAMES                                                                                           \
    ((const char *const[UNIT_COUNT]){"input", "output", "cache_read", "cache_write", "cache_write_1h",       \
                                     "search"})

struct units {
    uint64_t of[UNIT_COUNT];
};

static inline uint64_t units_tokens(const struct units *units)
{
    uint64_t tokens = 0;

    for (enum unit unit = 0; unit < UNIT_SEARCH; unit++)
        tokens += units->of[unit];
    return tokens;
}

static inline void units_add(struct units *sum, const struct units *more)
{
    for (enum unit unit = 0; unit < UNIT_COUNT; unit++)
        sum->of[unit] += more->of[unit];
}

/* The ledger stores this, so its layout is fixed. */
struct charge {
    char model[MODEL_NAME_SIZE];
    struct units units;
    uint64_t cost;
    uint32_t is_unpriced;   /* it counts at the dearest price */
    uint32_t is_unmeasured; /* the reply didn't say, so these are the most that it could have used */
};

/*
 * A provider that stops when the connection ends has written no more than the time allowed. This is what the
 * logger needs to bring a charge down to that, once its gateway has gone.
 */
struct pace {
    uint64_t id;                /* as in struct spending */
    uint64_t tokens_per_second; /* 0 if nothing but the charge bounds the reply */
    int64_t began_ms;
    uint64_t reported_output, cost_without_output;
};

enum measure {
    MEASURE_SPEND,
    MEASURE_TOKENS,
    MEASURE_COUNT
};
/* As the keys of [limits] are called. */
#define MEASURE_NAMES ((const char *const[MEASURE_COUNT]){"spend", "tokens"})

static inline uint64_t charge_amount(const struct charge *charge, enum measure measure)
{
    return measure == MEASURE_SPEND ? charge->cost : units_tokens(&charge->units);
}

/* So much in any such period. Without a period there is no limit. */
struct budget {
    uint64_t amount, seconds;
};

/* What one run of a draft may spend in all. Without an amount there is no limit. */
struct run_budget {
    uint64_t run, amount;
    int64_t began;
};

/* A gateway says this before it sends a request, and whenever it learns more of the cost. */
struct spending {
    uint64_t id; /* of the request, within its gateway */
    enum {
        SPENDING_ASK, /* the only one that is answered. It may be repeated */
        SPENDING_AMEND,
        SPENDING_CLOSE,
    } step;
    uint32_t is_open_ended; /* it may cost more than `charge` */
    struct charge charge;
    struct budget budgets[MEASURE_COUNT];
};

struct spending_answer {
    uint64_t id;
    enum spending_outcome {
        SPENDING_MUST_WAIT, /* for requests that are under way */
        SPENDING_GRANTED,
        SPENDING_EXHAUSTED,
        SPENDING_LEDGER_BROKEN,
        SPENDING_RUN_EXHAUSTED,
        SPENDING_RUN_UNPRICED,
    } outcome;
    enum measure measure; /* of the budget that is exhausted */
    uint64_t used;
};
