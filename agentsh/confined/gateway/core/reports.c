#include "confined/gateway/core/reports.h"

#include "lib/audit/events/log_entry.h"
#include "lib/base/cleanup.h"
#include "lib/base/message.h"

#include <poll.h>

#define SET(field, text) snprintf((field), sizeof(field), "%s", (text))

static int logger = -1, unanswered = -1;
static bool is_pending[REQUESTS_MAX];

/* Waits for the logger if need be: a flood must not hide a decision from it. */
static void tell_logger(const struct message *message)
{
    int r;
    while ((r = message_send(logger, message)) == -EAGAIN)
        poll(&(struct pollfd){.fd = logger, .events = POLLOUT}, 1, -1);
    if (r < 0)
        _exit(EXIT_FAILURE);
}

void report_connection(const struct endpoint *target, bool allowed, const char *reason, const char *address)
{
    struct network_decision decision = {.port = target->port, .allowed = allowed};

    SET(decision.host, target->host);
    SET(decision.reason, reason);
    SET(decision.address, address);
    tell_logger(&(struct message){MESSAGE_NETWORK_DECISION, &decision, sizeof(decision)});
}

void report_out_of_reach(const struct endpoint *target, enum reach reach, struct refusal *out)
{
    report_connection(target, false, reach == REACH_DENIED ? "denied" : "no rule", "");
    if (endpoint_means_sandbox(target))
        refusal_set(out, 403,
                    "%s is this sandbox, which the proxy can't reach; dial localhost:%u, with no proxy",
                    target->host, target->port);
    else if (reach == REACH_DENIED)
        refusal_set(out, 403, "the policy denies %s:%u; to allow it, take out its line in [network] deny",
                    target->host, target->port);
    else if (target->port == ANY_PORT)
        refusal_set(
            out, 403,
            "not in the policy; to allow it, add to [network]: allow = %s:%u, or the port that is meant",
            target->host, HTTPS_PORT);
    else
        refusal_set(out, 403, "not in the policy; to allow it, add to [network]: allow = %s:%u", target->host,
                    target->port);
}

void report_answer(const struct endpoint *target, enum answer answer, const char *by)
{
    struct answer_report report = {.port = target->port, .answer = (uint16_t)answer};

    SET(report.host, target->host);
    SET(report.by, by);
    tell_logger(&(struct message){MESSAGE_ANSWER, &report, sizeof(report)});
}

static struct request_decision decision_of(const struct endpoint *target,
                                           const struct request_report *request)
{
    struct request_decision decision = {
        .port = target->port, .status = (uint16_t)request->status, .allowed = request->allowed};

    SET(decision.service, request->service);
    SET(decision.host, target->host);
    SET(decision.method, request->method);
    SET(decision.path, request->path);
    SET(decision.reason, request->reason);
    if (request->needs)
        SET(decision.needs, request->needs);
    if (request->charge) {
        decision.has_charge = true;
        decision.charge = *request->charge;
    }
    return decision;
}

void report_request(const struct endpoint *target, const struct request_report *request)
{
    struct request_decision decision = decision_of(target, request);
    tell_logger(&(struct message){MESSAGE_REQUEST, &decision, sizeof(decision)});
}

void report_altered(const struct alteration *alteration)
{
    tell_logger(&(struct message){MESSAGE_ALTERATION, (void *)alteration, sizeof(*alteration)});
}

void report_spending(const struct spending *spending)
{
    tell_logger(&(struct message){MESSAGE_SPENDING, (void *)spending, sizeof(*spending)});
}

uint64_t report_notice(const char *line)
{
    static uint64_t last_number;
    struct notice notice = {.id.number = ++last_number};

    SET(notice.text, line);
    tell_logger(&(struct message){MESSAGE_NOTICE, &notice, sizeof(notice)});
    return last_number;
}

void reports_open(int socket, int file)
{
    logger = socket;
    unanswered = file;
}

static bool write_slot(size_t slot, struct request_decision decision)
{
    const bool written =
        pwrite(unanswered, &decision, sizeof(decision), (off_t)(slot * sizeof(decision))) == sizeof(decision);
    is_pending[slot] = written && decision.allowed;
    return is_pending[slot];
}

size_t report_pending(const struct endpoint *target, const struct request_report *request)
{
    for (size_t slot = 0; slot < REQUESTS_MAX; slot++)
        if (!is_pending[slot])
            return write_slot(slot, decision_of(target, request)) ? slot + 1 : 0;
    return 0;
}

void report_amend(size_t ticket, const struct endpoint *target, const struct request_report *request,
                  const struct pace *pace)
{
    struct request_decision decision = decision_of(target, request);

    decision.pace = *pace;
    write_slot(ticket - 1, decision);
    is_pending[ticket - 1] = true;
}

void report_settled(size_t ticket)
{
    if (ticket)
        write_slot(ticket - 1, (struct request_decision){0});
}
