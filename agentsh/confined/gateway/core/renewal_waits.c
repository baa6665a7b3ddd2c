#include "confined/gateway/core/renewal_waits.h"

#include "lib/base/helper.h"
#include "lib/base/message.h"
#include "lib/base/text.h"

static LIST_HEAD(, renewal) awaited;

static struct renewal *find(const struct renewal_request *request)
{
    struct renewal *renewal;

    LIST_FOREACH (renewal, &awaited, link)
        if (renewal->request.useless == request->useless && equal(renewal->request.service, request->service))
            return renewal;
    return NULL;
}

void renewal_await(struct renewal *renewal, const char *service, uint64_t useless, struct event *wake)
{
    struct renewal_request *request = &renewal->request;

    memset(request, 0, sizeof(*request));
    request->useless = useless;
    snprintf(request->service, sizeof(request->service), "%s", service);
    if (!find(request) &&
        message_send(HELPER_CHANNEL, &(struct message){MESSAGE_RENEW, request, sizeof(*request)}) < 0)
        _exit(EXIT_FAILURE); /* the keeper has gone */
    renewal->wake = wake;
    LIST_INSERT_HEAD(&awaited, renewal, link);
}

void renewal_cancel(struct renewal *renewal)
{
    if (renewal->wake)
        LIST_REMOVE(renewal, link);
    renewal->wake = NULL;
}

void renewals_end(const struct renewal_request *request)
{
    for (struct renewal *renewal; (renewal = find(request));) {
        event_active(renewal->wake, EV_READ, 0);
        renewal_cancel(renewal);
    }
}
