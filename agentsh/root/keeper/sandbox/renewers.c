#include "root/keeper/sandbox/renewers.h"

#include "root/keeper/core/logging.h"

#include <inttypes.h>

#define RENEWERS_MAX 128

struct renewal {
    LIST_ENTRY(renewal) link;
    struct kept_plan *plan;
    struct renewal_request request;
    struct helper *const **gateways;
    size_t gateway_count;
};

static LIST_HEAD(, renewal) renewals;

/* One that can't be told would wait for ever. */
static void tell(const struct helper *gateway, struct renewal_request request)
{
    if (helper_send(gateway, &(struct message){MESSAGE_RENEW, &request, sizeof(request)}) < 0)
        helper_kill(gateway);
}

static void on_end(void *owner, int result, const struct error *why)
{
    struct renewal *renewal = owner;

    if (result < 0)
        log_note(LOG_ERR, BUDGET_NETWORK, "the key of %s for %s can't be renewed: %s", account_name,
                 renewal->request.service, why->text);
    FOR_EACH_IN (gateway, renewal->gateways, renewal->gateway_count)
        tell(**gateway, renewal->request);
    LIST_REMOVE(renewal, link);
    plan_drop(&renewal->plan);
    free(renewal->gateways);
    free(renewal);
}

static int start_renewer(struct renewal *renewal, struct error *error)
{
    AUTO_FREE char *serial = text_format("%" PRIu64, renewal->request.useless);
    const struct job job = {.program = PROGRAM_RENEWER,
                            .arguments = (const char *[]){renewal->request.service, serial, NULL},
                            .fds = &renewal->plan->fd,
                            .fd_count = 1,
                            .patience_ms = 2UL * RENEWAL_SECONDS * 1000,
                            .owner = renewal,
                            .on_end = on_end};

    if (helpers_running(PROGRAM_RENEWER) >= RENEWERS_MAX)
        return fail(error, EBUSY, "too many renewals are under way");
    return helper_start(&job, NULL, error);
}

static bool names_a_key(const struct sealed_plan *plan, const struct renewal_request *request)
{
    FOR_EACH_SEALED (const struct sealed_key, key, plan, plan->keys)
        if (strncmp(sealed_text(plan, key->name), request->service, sizeof(request->service)) == 0)
            return true;
    return false;
}

static void add_gateway(struct renewal *renewal, struct helper *const *gateway)
{
    FOR_EACH_IN (known, renewal->gateways, renewal->gateway_count)
        if (*known == gateway)
            return;
    *APPEND(renewal->gateways, renewal->gateway_count) = gateway;
}

void renewal_start(struct helper *const *gateway, struct kept_plan *plan,
                   const struct renewal_request *request)
{
    struct renewal *renewal;
    struct error error;

    if (!names_a_key(plan->sealed, request)) {
        tell(*gateway, *request);
        return;
    }
    LIST_FOREACH (renewal, &renewals, link)
        if (renewal->plan == plan && renewal->request.useless == request->useless &&
            equal(renewal->request.service, request->service)) {
            add_gateway(renewal, gateway);
            return;
        }

    renewal = must(malloc(sizeof(*renewal)));
    *renewal = (struct renewal){.plan = plan_keep(plan), .request = *request};
    add_gateway(renewal, gateway);
    LIST_INSERT_HEAD(&renewals, renewal, link);
    const int r = start_renewer(renewal, &error);
    if (r < 0)
        on_end(renewal, r, &error);
}

void renewals_disown(struct helper *const *gateway)
{
    struct renewal *renewal;

    LIST_FOREACH (renewal, &renewals, link)
        for (size_t i = renewal->gateway_count; i--;)
            if (renewal->gateways[i] == gateway)
                renewal->gateways[i] = renewal->gateways[--renewal->gateway_count];
}
