#include "keeper/gateways.h"

#include "keeper/audit.h"
#include "keeper/cgroup.h"
#include "keeper/helpers.h"

#include <syslog.h>

#define RESTART_PAUSE_MS 500

struct gateway {
    const struct sealed_plan *plan;
    char *session;
    struct event *listeners[MESSAGE_FDS_MAX];
    size_t listener_count;
    struct event *pause;
    struct helper *helper;
};

static void on_report(void *owner, struct message *report)
{
    const struct gateway *gateway = owner;
    struct network_decision *decision = report->body;

    if (report->type != MESSAGE_NETWORK_DECISION || report->size != sizeof(*decision)) {
        helper_kill(gateway->helper);
        return;
    }
    /* Apart, so that ordinary traffic can't crowd out a refusal. */
    const enum audit_budget budget = decision->allowed ? BUDGET_CONNECTIONS : BUDGET_NETWORK;
    if (!audit_admits(budget))
        return;
    decision->host[sizeof(decision->host) - 1] = '\0';
    decision->reason[sizeof(decision->reason) - 1] = '\0';
    decision->address[sizeof(decision->address) - 1] = '\0';

    json_object *record = audit_record("network", gateway->session);
    json_put_text(record, "host", decision->host);
    json_put(record, "port", json_object_new_int(decision->port));
    json_put(record, "allowed", json_object_new_boolean(decision->allowed != 0));
    json_put_text(record, "reason", decision->reason);
    if (decision->address[0])
        json_put_text(record, "address", decision->address);
    audit_write(record, budget);
}

/* Hangs up on a waiting client, which would otherwise wait for ever. */
static void on_failure(void *owner, const char *why)
{
    const struct gateway *gateway = owner;

    helper_kill(gateway->helper);
    if (audit_admits(BUDGET_NETWORK))
        syslog(LOG_ERR, "the proxy of %s can't start: %s", account_name, why);
    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count) {
        int client = accept4(event_get_fd(*listener), NULL, NULL, SOCK_CLOEXEC);
        close_fd(&client);
    }
}

static void on_gateway_end(void *owner, int result, const struct error *why)
{
    const struct gateway *gateway = owner;
    (void)result, (void)why;
    timer_set(gateway->pause, RESTART_PAUSE_MS);
}

/* agentsh/gateway/main.c describes the arguments and fds. */
static int start(struct gateway *gateway, struct error *error)
{
    CLEANUP(strings_free) struct strings arguments = {0};
    int fds[CONTROLLER_COUNT + MESSAGE_FDS_MAX];
    size_t count = cgroup_joins(fds);

    strings_add(&arguments, "--serve");
    strings_addf(&arguments, "%zu", count);
    strings_addf(&arguments, "%zu", gateway->listener_count);
    FOR_EACH_SEALED (const text_at, text, gateway->plan, gateway->plan->gateway)
        strings_add(&arguments, sealed_text(gateway->plan, *text));
    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count)
        fds[count++] = event_get_fd(*listener);

    const struct job job = {.program = PROGRAM_GATEWAY,
                            .arguments = (const char *const *)arguments.items,
                            .fds = fds,
                            .fd_count = count,
                            .owner = gateway,
                            .on_message = on_report,
                            .on_refusal = on_failure,
                            .on_end = on_gateway_end};
    return helper_start(&job, &gateway->helper, error);
}

static void on_first_client(int fd, short what, void *data)
{
    struct gateway *gateway = data;
    struct error error;
    (void)fd, (void)what;

    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count)
        event_del(*listener);
    if (start(gateway, &error) < 0) {
        on_failure(gateway, error.text);
        timer_set(gateway->pause, RESTART_PAUSE_MS);
    }
}

static void on_pause_over(int fd, short what, void *data)
{
    struct gateway *gateway = data;
    (void)fd, (void)what;

    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count)
        if (event_add(*listener, NULL) < 0)
            abort();
}

struct gateway *gateway_new(const struct sealed_plan *plan, int listeners[], size_t count)
{
    if (!count)
        return NULL;

    struct gateway *gateway = must(malloc(sizeof(*gateway)));
    *gateway = (struct gateway){plan, .listener_count = count, .pause = timer_new(on_pause_over, gateway)};
    for (size_t i = 0; i < count; i++)
        gateway->listeners[i] = watch_fd(take_fd(&listeners[i]), on_first_client, gateway);
    return gateway;
}

void gateway_name_session(struct gateway *gateway, const char *id)
{
    if (gateway && !gateway->plan->linger)
        gateway->session = text_copy(id);
}

void gateway_free(struct gateway *gateway)
{
    if (!gateway)
        return;
    helper_kill(gateway->helper);
    helper_disown(gateway->helper);
    event_drop(&gateway->pause);
    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count)
        event_drop(listener);
    free(gateway->session);
    free(gateway);
}
