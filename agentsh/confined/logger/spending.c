#include "confined/logger/spending.h"

#include "confined/logger/ledger_file.h"
#include "confined/logger/records.h"
#include "confined/logger/session_notices.h"
#include "confined/logger/state.h"
#include "lib/base/deadline.h"
#include "lib/base/helper.h"
#include "lib/base/message.h"

#include <sys/param.h>
#include <syslog.h>

#define NOTICE_PERCENT 80
/* Nothing bounds what each of these costs, so this bounds how far they can overshoot together. */
#define OPEN_ENDED_MAX 4
#define PERIOD_MAX INT32_MAX
#define STOPPING_MS 2000 /* for a provider to see that the connection has ended */

_Static_assert(DRAFT_NAME_SIZE <= sizeof((struct ledger_entry){0}.draft), "the ledger has the whole name");

struct standing {
    uint64_t used, held;
    size_t open_ended;
};

static struct standing standing_under(const struct budget *budget, enum measure measure)
{
    const time_t since = time(NULL) - (time_t)MIN(budget->seconds, PERIOD_MAX);
    struct standing standing = {0};

    FOR_EACH_IN (entry, recent.items, recent.count) {
        if (entry->is_open) {
            standing.held += entry->amounts[measure];
            standing.open_ended += entry->is_open_ended;
        } else if (entry->time >= since) {
            standing.used += entry->amounts[measure];
        }
    }
    return standing;
}

static struct recent_entry *find_open(const struct spender *spender, uint64_t id)
{
    FOR_EACH_IN (entry, recent.items, recent.count)
        if (entry->is_open && entry->id == id && entry->gateway == spender->gateway)
            return entry;
    return NULL;
}

static int complain(int result, const char *cause)
{
    if (budget_admits(BUDGET_LIMITS)) {
        logger_state->budgets[BUDGET_LIMITS].spent_bytes += 256;
        syslog(LOG_ERR, "can't use " LEDGER_FILE ": %s", logged_account, cause);
    }
    return result;
}

static int load_for(const struct spender *spender, const struct spending *spending)
{
    uint64_t longest = 0;
    struct error error;

    /* With an hour to spare, so that the ledger needn't be read anew as each second passes. */
    if (spender->run_budget.amount)
        longest = (uint64_t)MAX(time(NULL) - spender->run_budget.began, 0) / 3600 * 3600 + 7200;
    FOR_EACH (budget, spending->budgets)
        longest = MAX(longest, MIN(budget->seconds, PERIOD_MAX));
    const int r = ledger_file_load(longest, &error);
    return r < 0 ? complain(r, error.text) : 0;
}

static bool must_wait(struct standing standing, uint64_t amount, const struct spending *spending)
{
    return standing.used + standing.held >= amount ||
           (spending->is_open_ended && standing.open_ended >= OPEN_ENDED_MAX);
}

/*
 * A request may go as long as the budget would outlast all those under way at their dearest. So only the last
 * one that went can take the account past it.
 */
static void judge(const struct spending *spending, struct spending_answer *answer)
{
    answer->outcome = SPENDING_GRANTED;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct budget *budget = &spending->budgets[measure];
        if (!budget->seconds)
            continue;

        const struct standing standing = standing_under(budget, measure);
        if (standing.used >= budget->amount) {
            *answer = (struct spending_answer){spending->id, SPENDING_EXHAUSTED, measure, standing.used};
            return;
        }
        if (must_wait(standing, budget->amount, spending))
            answer->outcome = SPENDING_MUST_WAIT;
    }
}

/* The same rule, for the requests of one run. */
static void judge_run(const struct run_budget *budget, const struct spending *spending,
                      struct spending_answer *answer)
{
    struct standing standing = {0};

    FOR_EACH_IN (entry, recent.items, recent.count) {
        if (entry->run != budget->run)
            continue;
        if (entry->is_open) {
            standing.held += entry->amounts[MEASURE_SPEND];
            standing.open_ended += entry->is_open_ended;
        } else {
            standing.used += entry->amounts[MEASURE_SPEND];
        }
    }

    if (spending->charge.is_unpriced && !spending->charge.cost)
        answer->outcome = SPENDING_RUN_UNPRICED;
    else if (standing.used >= budget->amount)
        *answer =
            (struct spending_answer){spending->id, SPENDING_RUN_EXHAUSTED, MEASURE_SPEND, standing.used};
    else if (must_wait(standing, budget->amount, spending))
        answer->outcome = SPENDING_MUST_WAIT;
}

static struct charge clean_charge(const struct spending *spending)
{
    struct charge charge = spending->charge;

    charge.model[sizeof(charge.model) - 1] = '\0';
    return charge;
}

static int enter(const struct spender *spender, const struct spending *spending)
{
    struct ledger_entry entry = {.state = LEDGER_OPEN,
                                 .is_open_ended = spending->is_open_ended,
                                 .time = time(NULL),
                                 .id = spending->id,
                                 .keeper = logger_state->keeper,
                                 .gateway = spender->gateway,
                                 .run = spender->run_budget.run,
                                 .charge = clean_charge(spending)};

    snprintf(entry.draft, sizeof(entry.draft), "%s", spender->draft);
    const int r = ledger_file_add(&entry);
    return r < 0 ? complain(r, strerror(-r)) : 0;
}

static struct spending_answer decide(const struct spender *spender, const struct spending *spending)
{
    struct spending_answer answer = {spending->id, SPENDING_GRANTED};

    if (load_for(spender, spending) < 0)
        return (struct spending_answer){spending->id, SPENDING_LEDGER_BROKEN};
    if (find_open(spender, spending->id))
        return answer;

    judge(spending, &answer);
    if (spender->run_budget.amount && answer.outcome != SPENDING_EXHAUSTED)
        judge_run(&spender->run_budget, spending, &answer);
    if (answer.outcome == SPENDING_GRANTED && enter(spender, spending) < 0)
        answer.outcome = SPENDING_LEDGER_BROKEN;
    return answer;
}

static void tell_if_nearly_spent(struct spender *spender, const struct spending *spending)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct budget *budget = &spending->budgets[measure];
        if (!budget->seconds || !budget->amount)
            continue;

        const double percent = 100 * (double)standing_under(budget, measure).used / (double)budget->amount;
        const bool is_news = spender->told_of[measure] != budget->amount;
        spender->told_of[measure] = percent >= NOTICE_PERCENT ? budget->amount : 0;
        if (percent < NOTICE_PERCENT || !is_news)
            continue;

        AUTO_FREE char *text = text_format("the account has used %u%% of its budget for models ([limits] %s)",
                                           (unsigned)MIN(percent, 100), MEASURE_NAMES[measure]);
        session_notice_send((struct notice_id){spender->gateway}, text);
    }
}

void spending_take(struct spender *spender, const struct spending *spending)
{
    if (spending->step == SPENDING_ASK) {
        struct spending_answer answer = decide(spender, spending);
        /* If this is lost, the gateway asks again. */
        message_send(spender->socket, &(struct message){MESSAGE_SPENDING_ANSWER, &answer, sizeof(answer)});
        return;
    }

    struct recent_entry *entry = load_for(spender, spending) < 0 ? NULL : find_open(spender, spending->id);
    if (!entry)
        return;
    const struct charge charge = clean_charge(spending);
    const int r = ledger_file_change(entry, &charge, spending->step == SPENDING_CLOSE);
    if (r < 0)
        complain(r, strerror(-r));
    else if (spending->step == SPENDING_CLOSE)
        tell_if_nearly_spent(spender, spending);
}

void spending_cut_short(const struct spender *spender, const struct pace *pace, struct charge *charge)
{
    const uint64_t most = charge->units.of[UNIT_OUTPUT];
    const int64_t now = now_ms();
    struct error ignored; /* the next request is refused for it */

    if (!pace->tokens_per_second || pace->began_ms < 0 || pace->began_ms > now ||
        pace->cost_without_output > charge->cost)
        return;
    const uint64_t output = pace->reported_output +
                            (uint64_t)(now - pace->began_ms + STOPPING_MS) * pace->tokens_per_second / 1000;
    if (output >= most || !ledger_file_is_open() || ledger_file_load(0, &ignored) < 0)
        return;
    struct recent_entry *entry = find_open(spender, pace->id);
    if (!entry)
        return;

    struct charge lower = *charge;
    lower.model[sizeof(lower.model) - 1] = '\0';
    lower.units.of[UNIT_OUTPUT] = output;
    lower.cost -= (charge->cost - pace->cost_without_output) / most * (most - output);
    if (ledger_file_change(entry, &lower, true) == 0)
        *charge = lower;
}

void spending_end(const struct spender *spender)
{
    struct error ignored; /* the next request is refused for it */

    if (!ledger_file_is_open() || ledger_file_load(0, &ignored) < 0)
        return;
    FOR_EACH_IN (entry, recent.items, recent.count)
        if (entry->is_open && entry->gateway == spender->gateway)
            ledger_file_change(entry, NULL, true);
}
