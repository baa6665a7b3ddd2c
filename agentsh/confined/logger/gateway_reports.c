#include "confined/logger/gateway_reports.h"

#include "confined/logger/log_file.h"
#include "confined/logger/records.h"
#include "confined/logger/session_notices.h"
#include "confined/logger/spending.h"
#include "confined/logger/state.h"
#include "lib/audit/spending/charge_json.h"
#include "lib/base/deadline.h"
#include "lib/base/helper.h"
#include "lib/base/question_protocol.h"

#include <sys/queue.h>

#define TRAFFIC_MS 60000
#define GATHERING_MS 1
#define REPORTS_AT_ONCE 1024 /* more than a socket holds */

struct gateway {
    LIST_ENTRY(gateway) link;
    uint64_t number;
    char session[SESSION_ID_SIZE];
    struct draft_place place;
    int files[GATEWAY_FILE_COUNT];
    struct event *reports;
    int64_t traffic_due_ms;
    struct spender spender;
    bool is_routine; /* its last report was of a request that passed and cost nothing */
};

static LIST_HEAD(, gateway) gateways;

static json_t *gateway_record_new(const struct gateway *gateway, enum audit_event event)
{
    json_t *record = record_new(event, gateway->session);

    record_put_place(record, &gateway->place);
    return record;
}

/* What is allowed has a budget apart, so that ordinary traffic can't crowd out a refusal. */
static void record_connection(const struct gateway *gateway, const struct network_decision *decision)
{
    const enum audit_budget budget = decision->allowed ? BUDGET_CONNECTIONS : BUDGET_NETWORK;
    if (!budget_admits(budget))
        return;

    json_t *record = gateway_record_new(gateway, EVENT_NETWORK);
    PUT_FIELD(record, "host", decision->host);
    json_put(record, "port", json_integer(decision->port));
    json_put(record, "allowed", json_boolean(decision->allowed));
    PUT_FIELD(record, "reason", decision->reason);
    if (decision->address[0])
        PUT_FIELD(record, "address", decision->address);
    record_write(record, budget);
}

static void record_request(const struct gateway *gateway, const struct request_decision *decision)
{
    const enum audit_budget budget = decision->allowed ? BUDGET_REQUESTS : BUDGET_NETWORK;
    if (!budget_admits(budget))
        return;

    json_t *record = gateway_record_new(gateway, EVENT_REQUEST);
    PUT_FIELD(record, "service", decision->service);
    PUT_FIELD(record, "host", decision->host);
    json_put(record, "port", json_integer(decision->port));
    PUT_FIELD(record, "method", decision->method);
    PUT_FIELD(record, "path", decision->path);
    json_put(record, "status", json_integer(decision->status));
    json_put(record, "allowed", json_boolean(decision->allowed));
    PUT_FIELD(record, "reason", decision->reason);
    if (decision->needs[0])
        PUT_FIELD(record, "needs", decision->needs);
    if (decision->has_charge)
        charge_put(record, &decision->charge);
    record_write(record, budget);
}

static void note_report_done(bool **in_hand)
{
    **in_hand = false;
}

static void record_alteration(const struct gateway *gateway, const struct alteration *alteration)
{
    if (!budget_admits(BUDGET_NETWORK))
        return;

    json_t *record = gateway_record_new(gateway, EVENT_ALTERED);
    PUT_FIELD(record, "host", alteration->host);
    json_put(record, "port", json_integer(alteration->port));
    PUT_FIELD(record, "what", alteration->what);
    record_write(record, BUDGET_NETWORK);
}

static void record_answer(const struct gateway *gateway, const struct answer_report *report)
{
    if (report->answer >= ANSWER_COUNT || !budget_admits(BUDGET_ANSWERS))
        return;

    json_t *record = gateway_record_new(gateway, EVENT_ANSWER);
    PUT_FIELD(record, "host", report->host);
    json_put(record, "port", json_integer(report->port));
    json_put_text(record, "answer", ANSWER_NAMES[report->answer]);
    if (report->by[0])
        PUT_FIELD(record, "by", report->by);
    record_write(record, BUDGET_ANSWERS);
}

/* Returns false once there is nothing more to read. */
static bool read_report(struct gateway *gateway)
{
    union {
        struct network_decision connection;
        struct request_decision request;
        struct spending spending;
        struct answer_report answer;
        struct alteration alteration;
        struct notice notice;
    } body;
    CLEANUP(message_close_fds) struct message report = {.body = &body, .size = sizeof(body)};

    if (wait_readable(gateway->files[GATEWAY_REPORTS], 0) < 0)
        return false;

    CLEANUP(note_report_done) bool *in_hand = &logger_state->has_report_in_hand;
    *in_hand = true;
    const int r = message_receive(gateway->files[GATEWAY_REPORTS], &report, 0);
    gateway->is_routine = false;
    if (r == 0 && report.type == MESSAGE_NETWORK_DECISION && report.size == sizeof(body.connection)) {
        record_connection(gateway, &body.connection);
    } else if (r == 0 && report.type == MESSAGE_REQUEST && report.size == sizeof(body.request)) {
        record_request(gateway, &body.request);
        gateway->is_routine = body.request.allowed && !body.request.has_charge;
    } else if (r == 0 && report.type == MESSAGE_SPENDING && report.size == sizeof(body.spending)) {
        spending_take(&gateway->spender, &body.spending);
    } else if (r == 0 && report.type == MESSAGE_NOTICE && report.size == sizeof(body.notice)) {
        body.notice.text[sizeof(body.notice.text) - 1] = '\0';
        session_notice_send((struct notice_id){gateway->number, body.notice.id.number}, body.notice.text);
    } else if (r == 0 && report.type == MESSAGE_ALTERATION && report.size == sizeof(body.alteration)) {
        record_alteration(gateway, &body.alteration);
    } else if (r == 0 && report.type == MESSAGE_ANSWER && report.size == sizeof(body.answer)) {
        record_answer(gateway, &body.answer);
    } else {
        /* It has gone, or makes no sense. A gateway that can't report exits. */
        shutdown(gateway->files[GATEWAY_REPORTS], SHUT_RDWR);
        event_del(gateway->reports);
        return false;
    }
    return true;
}

static void read_reports(struct gateway *gateway)
{
    for (int count = 0; count < REPORTS_AT_ONCE; count++)
        if (!read_report(gateway))
            return;
}

static void on_report(int fd, short what, void *data)
{
    struct gateway *gateway = data;
    (void)fd, (void)what;

    log_file_renew_if_stale();
    read_reports(gateway);
    /* Waking for each of a run of requests would cost more than its record. The keeper cuts this short. */
    if (gateway->is_routine)
        wait_readable(HELPER_CHANNEL, now_ms() + GATHERING_MS);
}

/* See REQUESTS_MAX. Each slot is cleared, in case the next logger has to do this again. */
static void record_unanswered(const struct gateway *gateway)
{
    static const struct request_decision cleared;
    const int file = gateway->files[GATEWAY_UNANSWERED];
    struct request_decision decision;

    for (size_t slot = 0; slot < REQUESTS_MAX; slot++) {
        const off_t at = (off_t)(slot * sizeof(decision));
        if (pread(file, &decision, sizeof(decision), at) != sizeof(decision))
            return;
        if (!decision.allowed)
            continue;
        spending_cut_short(&gateway->spender, &decision.pace, &decision.charge);
        record_request(gateway, &decision);
        if (pwrite(file, &cleared, sizeof(cleared), at) < 0)
            return;
    }
}

static void record_tally(const struct gateway *gateway, const struct tally *tally)
{
    json_t *record = gateway_record_new(gateway, EVENT_TRAFFIC);

    PUT_FIELD(record, "host", tally->host);
    json_put(record, "port", json_unsigned(tally->host[0] ? tally->port : 0));
    json_put(record, "sent_bytes", json_unsigned(tally->sent - tally->logged_sent));
    json_put(record, "received_bytes", json_unsigned(tally->received - tally->logged_received));
    record_write(record, BUDGET_TRAFFIC);
}

static void record_traffic(struct gateway *gateway)
{
    const int file = gateway->files[GATEWAY_TALLIES];
    struct tally tally;

    gateway->traffic_due_ms = now_ms() + TRAFFIC_MS;
    for (size_t slot = 0; slot < TALLIES_MAX; slot++) {
        const size_t at = slot * sizeof(tally);
        if (pread(file, &tally, sizeof(tally), (off_t)at) != sizeof(tally) || !tally.port)
            return;
        if ((tally.sent == tally.logged_sent && tally.received == tally.logged_received) ||
            !budget_admits(BUDGET_TRAFFIC))
            continue;
        record_tally(gateway, &tally);

        const uint64_t logged[] = {tally.sent, tally.received};
        if (pwrite(file, logged, sizeof(logged), (off_t)(at + offsetof(struct tally, logged_sent))) < 0)
            return;
    }
}

void gateway_reports_begin(struct event_base *loop, const struct log_entry *entry, struct message *message)
{
    struct gateway *gateway = must(calloc(1, sizeof(*gateway)));

    gateway->number = entry->gateway;
    memcpy(gateway->session, entry->session, sizeof(gateway->session));
    gateway->place = entry->place;
    gateway->traffic_due_ms = now_ms() + TRAFFIC_MS;
    for (size_t i = 0; i < GATEWAY_FILE_COUNT; i++)
        gateway->files[i] = take_fd(&message->fds[i]);
    gateway->spender = (struct spender){gateway->number, gateway->session, gateway->place.draft,
                                        gateway->files[GATEWAY_REPORTS]};
    gateway->spender.run_budget = entry->run_budget;
    gateway->reports =
        must(event_new(loop, gateway->files[GATEWAY_REPORTS], EV_READ | EV_PERSIST, on_report, gateway));
    if (event_add(gateway->reports, NULL) < 0)
        abort();
    LIST_INSERT_HEAD(&gateways, gateway, link);
}

void gateway_reports_confirm(struct notice_id notice)
{
    const struct gateway *gateway;

    LIST_FOREACH (gateway, &gateways, link)
        if (gateway->number == notice.gateway)
            message_send(gateway->files[GATEWAY_REPORTS],
                         &(struct message){MESSAGE_NOTICE, &notice.number, sizeof(notice.number)});
}

void gateway_reports_end(uint64_t number)
{
    struct gateway *gateway;

    LIST_FOREACH (gateway, &gateways, link)
        if (gateway->number == number)
            break;
    if (!gateway)
        return;

    read_reports(gateway);
    record_unanswered(gateway);
    spending_end(&gateway->spender);
    record_traffic(gateway);

    LIST_REMOVE(gateway, link);
    event_free(gateway->reports);
    FOR_EACH (file, gateway->files)
        close_fd(file);
    free(gateway);
}

void gateway_reports_catch_up(const char *session)
{
    struct gateway *gateway;

    LIST_FOREACH (gateway, &gateways, link) {
        /* That of a shared sandbox names no session, and may be this one's. */
        const bool is_its = session && (!gateway->session[0] || equal(gateway->session, session));
        if (!session || is_its)
            read_reports(gateway);
        if (is_its || now_ms() >= gateway->traffic_due_ms)
            record_traffic(gateway);
    }
}
