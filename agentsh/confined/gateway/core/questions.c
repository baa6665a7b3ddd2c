#include "confined/gateway/core/questions.h"

#include "confined/gateway/core/rulebook.h"
#include "confined/gateway/core/seats.h"
#include "lib/base/deadline.h"
#include "lib/base/message.h"
#include "lib/base/question_protocol.h"
#include "lib/policy/asking.h"

#include <sys/param.h>

#define APPROVERS_MAX 64
#define OPEN_MAX 5
/* So many questions may go without a yes, and then one more each period. */
#define UNWELCOME_MAX 10
#define UNWELCOME_PERIOD_MS INT64_C(60000)

struct question {
    TAILQ_ENTRY(question) link;
    struct endpoint target;
    int64_t deadline;
    struct event *timer;
    LIST_HEAD(, waiter) waiters;
};

static TAILQ_HEAD(, question) questions = TAILQ_HEAD_INITIALIZER(questions);
static size_t open_count, waiter_count;
static struct event *approvers[APPROVERS_MAX];
static size_t approver_count;
static struct network_rules refused;
static int64_t forgiven_at_ms; /* when all the unwelcome questions will have been forgotten */

/* One that has gone or doesn't read shows as the end of its socket, after any answer that it has sent. */
static void tell(int approver, enum message_type type, struct question_message *body)
{
    if (message_send(approver, &(struct message){type, body, sizeof(*body)}) < 0)
        shutdown(approver, SHUT_RDWR);
}

static struct question_message message_of(const struct question *question)
{
    struct question_message body = {.seconds =
                                        (uint32_t)(MAX(0, question->deadline - now_ms() + 999) / 1000)};

    snprintf(body.target, sizeof(body.target), "%s:%u", question->target.host, question->target.port);
    return body;
}

static void tell_all(enum message_type type, const struct question *question)
{
    struct question_message body = message_of(question);

    FOR_EACH_IN (approver, approvers, approver_count)
        tell(event_get_fd(*approver), type, &body);
}

static struct question *find(const struct endpoint *target)
{
    struct question *question;

    TAILQ_FOREACH (question, &questions, link)
        if (question->target.port == target->port && equal(question->target.host, target->host))
            break;
    return question;
}

void question_leave(struct waiter *waiter)
{
    if (!waiter->is_waiting)
        return;
    LIST_REMOVE(waiter, link);
    waiter->is_waiting = false;
    waiter_count--;
}

static void end(struct question *question, enum hearing hearing)
{
    TAILQ_REMOVE(&questions, question, link);
    open_count--;
    tell_all(MESSAGE_QUESTION_OVER, question);
    if (access_reach(&rulebook.access, &question->target) == REACH_TUNNEL)
        forgiven_at_ms -= UNWELCOME_PERIOD_MS;

    for (struct waiter *waiter; (waiter = LIST_FIRST(&question->waiters));) {
        question_leave(waiter);
        waiter->hearing = hearing;
        waiter->done(waiter->owner);
    }
    event_free(question->timer);
    free(question);
}

void questions_review(void)
{
    for (struct question *question = TAILQ_FIRST(&questions), *next; question; question = next) {
        next = TAILQ_NEXT(question, link);
        if (!approver_count || !access_may_ask(&rulebook.access, &question->target))
            end(question, HEARING_NONE);
    }
}

static void on_timeout(int fd, short what, void *data)
{
    struct question *question = data;
    (void)fd, (void)what;

    report_answer(&question->target, ANSWER_NONE, "");
    end(question, HEARING_TIMED_OUT);
}

static void take_answer(const struct question_message *body)
{
    struct endpoint target;

    if (endpoint_parse(body->target, strlen(body->target), 0, &target) < 0 || body->answer >= ANSWER_NONE)
        return;
    /* Of two approvers the first decides, but the log has both. */
    report_answer(&target, body->answer, body->by);
    if (!access_may_ask(&rulebook.access, &target) ||
        (body->answer != ANSWER_ALWAYS && network_rules_match(&refused, &target)))
        return;

    if (body->answer == ANSWER_NO)
        APPEND(refused.items, refused.count)->at = target;
    else
        rulebook_grant(&target, body->answer == ANSWER_YES);
    struct question *question = find(&target);
    if (question)
        end(question, body->answer == ANSWER_NO ? HEARING_SAID_NO : HEARING_NONE);
}

static void forget(int approver, struct question_message *body)
{
    struct network_rule rule;
    struct error ignored;

    body->answer = ANSWER_NONE;
    if (network_denial_parse(body->target, &rule, &ignored) == 0 && rulebook_take_back(&rule))
        body->answer = ANSWER_YES;
    tell(approver, MESSAGE_FORGET, body);
}

static void drop_approver(int socket)
{
    FOR_EACH_IN (approver, approvers, approver_count)
        if (event_get_fd(*approver) == socket) {
            event_free(*approver);
            *approver = approvers[--approver_count];
            break;
        }
    close(socket);
    questions_review();
}

static void on_approver(int socket, short what, void *data)
{
    struct question_message body;
    CLEANUP(message_close_fds) struct message message = {.body = &body, .size = sizeof(body)};
    (void)what, (void)data;

    if (message_receive(socket, &message, 0) < 0 || message.size != sizeof(body)) {
        drop_approver(socket);
        return;
    }
    body.target[sizeof(body.target) - 1] = '\0';
    body.by[sizeof(body.by) - 1] = '\0';
    if (message.type == MESSAGE_ANSWER)
        take_answer(&body);
    else if (message.type == MESSAGE_FORGET)
        forget(socket, &body);
}

void questions_add_approver(int socket)
{
    const struct question *question;

    if (approver_count == APPROVERS_MAX) {
        close(socket);
        return;
    }
    approvers[approver_count] = event_for(socket, EV_READ | EV_PERSIST, on_approver, NULL);
    event_await(approvers[approver_count++], 0);
    TAILQ_FOREACH (question, &questions, link) {
        struct question_message body = message_of(question);
        tell(socket, MESSAGE_QUESTION, &body);
    }
}

bool question_would_be_heard(const struct endpoint *name)
{
    return approver_count && access_may_ask(&rulebook.access, name);
}

/* NULL in a flood. */
static struct question *ask(const struct endpoint *target)
{
    const int64_t now = now_ms();
    const time_t seconds = (time_t)rulebook.policy.network.ask_timeout;

    forgiven_at_ms = MAX(forgiven_at_ms, now);
    if (open_count == OPEN_MAX || forgiven_at_ms - now > (UNWELCOME_MAX - 1) * UNWELCOME_PERIOD_MS)
        return NULL;
    forgiven_at_ms += UNWELCOME_PERIOD_MS;

    struct question *question = must(malloc(sizeof(*question)));
    *question = (struct question){.target = *target,
                                  .deadline = now + INT64_C(1000) * seconds,
                                  .timer = event_for(-1, 0, on_timeout, question)};
    event_await(question->timer, seconds);
    TAILQ_INSERT_TAIL(&questions, question, link);
    open_count++;
    tell_all(MESSAGE_QUESTION, question);
    return question;
}

bool question_await(struct waiter *waiter, const struct endpoint *target, void (*done)(void *owner),
                    void *owner)
{
    if (!access_may_ask(&rulebook.access, target))
        return false;
    if (network_rules_match(&refused, target)) {
        waiter->hearing = HEARING_SAID_NO;
        return false;
    }
    if (!approver_count)
        return false;

    struct question *question = find(target);
    if (!question)
        question = ask(target);
    /* Those that wait leave room for what is allowed. */
    if (!question || waiter_count > seats_left()) {
        waiter->hearing = HEARING_FLOODED;
        return false;
    }
    waiter->is_waiting = true;
    waiter->done = done;
    waiter->owner = owner;
    LIST_INSERT_HEAD(&question->waiters, waiter, link);
    waiter_count++;
    return true;
}

void report_unallowed(const struct waiter *waiter, const struct endpoint *target, enum reach reach,
                      struct refusal *out)
{
    static const struct {
        const char *reason, *words;
    } hearings[] = {
        [HEARING_SAID_NO] = {"owner said no", "the agent's owner has said no to"},
        [HEARING_TIMED_OUT] = {"no answer", "the agent's owner didn't answer in time about"},
        [HEARING_FLOODED] = {"too many questions",
                             "the agent's owner has had too many questions to be asked about"},
    };

    if (waiter->hearing == HEARING_NONE || reach != REACH_NO_RULE) {
        report_out_of_reach(target, reach, out);
        if (reach == REACH_NO_RULE && !approver_count && target->port != ANY_PORT &&
            access_may_ask(&rulebook.access, target))
            refusal_set(out, 403,
                        "not in the policy, and its owner can't be asked, as nobody runs agentctl approve; "
                        "to allow it, add to [network]: allow = %s:%u",
                        target->host, target->port);
        return;
    }
    report_connection(target, false, hearings[waiter->hearing].reason, "");
    refusal_set(out, 403, "not in the policy, and %s %s:%u", hearings[waiter->hearing].words, target->host,
                target->port);
}
