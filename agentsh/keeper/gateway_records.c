#include "keeper/gateway_records.h"

#include "base/protocol.h"
#include "keeper/audit.h"

#define PUT_FIELD(record, decision, field)                                                                   \
    json_put((record), #field,                                                                               \
             json_lossy((decision)->field, strnlen((decision)->field, sizeof((decision)->field))))

/* What is allowed has a budget apart, so that ordinary traffic can't crowd out a refusal. */
static void record_connection(const struct network_decision *decision, const char *session)
{
    const enum audit_budget budget = decision->allowed ? BUDGET_CONNECTIONS : BUDGET_NETWORK;
    if (!audit_admits(budget))
        return;

    json_object *record = audit_record("network", session);
    PUT_FIELD(record, decision, host);
    json_put(record, "port", json_object_new_int(decision->port));
    json_put(record, "allowed", json_object_new_boolean(decision->allowed != 0));
    PUT_FIELD(record, decision, reason);
    if (decision->address[0])
        PUT_FIELD(record, decision, address);
    audit_write(record, budget);
}

static void record_request(const struct request_decision *decision, const char *session)
{
    const enum audit_budget budget = decision->allowed ? BUDGET_REQUESTS : BUDGET_NETWORK;
    if (!audit_admits(budget))
        return;

    json_object *record = audit_record("request", session);
    PUT_FIELD(record, decision, service);
    PUT_FIELD(record, decision, host);
    json_put(record, "port", json_object_new_int(decision->port));
    PUT_FIELD(record, decision, method);
    PUT_FIELD(record, decision, path);
    json_put(record, "status", json_object_new_int(decision->status));
    json_put(record, "allowed", json_object_new_boolean(decision->allowed != 0));
    PUT_FIELD(record, decision, reason);
    audit_write(record, budget);
}

bool gateway_record(struct message *report, const char *session)
{
    if (report->type == MESSAGE_NETWORK_DECISION && report->size == sizeof(struct network_decision))
        record_connection(report->body, session);
    else if (report->type == MESSAGE_REQUEST && report->size == sizeof(struct request_decision))
        record_request(report->body, session);
    else
        return false;
    return true;
}

void gateway_record_unanswered(int *file, const char *session)
{
    struct request_decision decision;

    for (off_t at = 0; at < REQUESTS_MAX * (off_t)sizeof(decision) &&
                       pread(*file, &decision, sizeof(decision), at) == sizeof(decision);
         at += (off_t)sizeof(decision))
        if (decision.allowed)
            record_request(&decision, session);
    close_fd(file);
}
