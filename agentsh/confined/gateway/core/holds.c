#include "confined/gateway/core/holds.h"

#include "confined/gateway/core/reports.h"
#include "confined/gateway/core/rulebook.h"
#include "lib/audit/events/log_entry.h"
#include "lib/base/deadline.h"
#include "lib/base/message.h"
#include "lib/policy/budgets.h"

/* The logger keeps no queue, as it may be replaced at any moment. So whoever has no final answer asks again.
 */
#define AGAIN_MS 100
#define NOTICE_MS 1000

static LIST_HEAD(, hold) undecided;
static int logger = -1;
static uint64_t written_notice;

static void tell(struct hold *hold)
{
    budgets_of(&rulebook.policy, hold->spending.budgets);
    report_spending(&hold->spending);
}

static void ask(int fd, short what, void *data)
{
    struct hold *hold = data;
    (void)fd, (void)what;

    tell(hold);
    if (event_add(hold->again, &(struct timeval){0, AGAIN_MS * 1000L}) < 0)
        abort();
}

static void stop_asking(struct hold *hold)
{
    if (!hold->again)
        return;
    event_free(TAKE_POINTER(hold->again));
    LIST_REMOVE(hold, link);
}

static void take_answer(const struct spending_answer *answer)
{
    struct hold *hold;

    LIST_FOREACH (hold, &undecided, link)
        if (hold->spending.id == answer->id && answer->outcome != SPENDING_MUST_WAIT) {
            hold->answer = *answer;
            stop_asking(hold);
            event_active(hold->wake, EV_READ, 0);
            return;
        }
}

static void hear_logger(int64_t deadline)
{
    union {
        struct spending_answer answer;
        uint64_t notice;
    } body;
    CLEANUP(message_close_fds) struct message message = {.body = &body, .size = sizeof(body)};

    const int r = message_receive(logger, &message, deadline);
    if (r == 0 && message.type == MESSAGE_SPENDING_ANSWER && message.size == sizeof(body.answer))
        take_answer(&body.answer);
    else if (r == 0 && message.type == MESSAGE_NOTICE && message.size == sizeof(body.notice))
        written_notice = body.notice;
    else if (r != -ETIMEDOUT)
        _exit(EXIT_FAILURE);
}

static void on_answer(int socket, short what, void *data)
{
    (void)socket, (void)what, (void)data;
    hear_logger(0);
}

void holds_open(int socket)
{
    logger = socket;
    event_await(event_for(socket, EV_READ | EV_PERSIST, on_answer, NULL), 0);
}

void notice_await(uint64_t number)
{
    const int64_t deadline = now_ms() + NOTICE_MS;

    while (written_notice != number && now_ms() < deadline)
        hear_logger(deadline);
}

struct hold *hold_ask(const struct charge *most, bool is_open_ended, struct event *wake)
{
    static uint64_t last_id;
    struct hold *hold = must(calloc(1, sizeof(*hold)));

    hold->spending.id = ++last_id;
    hold->spending.step = SPENDING_ASK;
    hold->spending.is_open_ended = is_open_ended;
    hold->spending.charge = *most;
    hold->wake = wake;
    hold->again = event_for(-1, 0, ask, hold);
    LIST_INSERT_HEAD(&undecided, hold, link);
    ask(-1, 0, hold);
    return hold;
}

void hold_amend(struct hold *hold, const struct charge *charge)
{
    hold->spending.step = SPENDING_AMEND;
    hold->spending.charge = *charge;
    tell(hold);
}

/* Also where it wasn't granted: the answer may be on its way. */
void hold_close(struct hold *hold, const struct charge *charge)
{
    stop_asking(hold);
    hold->spending.step = SPENDING_CLOSE;
    hold->spending.charge = *charge;
    tell(hold);
    free(hold);
}
