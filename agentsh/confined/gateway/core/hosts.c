#include "confined/gateway/core/hosts.h"

#include "lib/base/text.h"

#include <stdlib.h>

#define REMEMBERED_MAX 256

/* The latest first. */
static TAILQ_HEAD(host_list, host) hosts = TAILQ_HEAD_INITIALIZER(hosts);
static size_t unheld_count;

static struct host *host_new(const struct endpoint *at)
{
    struct host *host = must(malloc(sizeof(*host)));

    *host = (struct host){.at = *at};
    TAILQ_INIT(&host->waiting);
    TAILQ_INIT(&host->bodies);
    return host;
}

struct host *host_hold(const struct endpoint *at)
{
    struct host *host;

    TAILQ_FOREACH (host, &hosts, link)
        if (host->at.port == at->port && equal(host->at.host, at->host))
            break;
    if (host) {
        TAILQ_REMOVE(&hosts, host, link);
        unheld_count -= host->holders == 0;
    } else {
        host = host_new(at);
    }
    TAILQ_INSERT_HEAD(&hosts, host, link);
    host->holders++;
    return host;
}

void host_release(struct host *host)
{
    if (!host || --host->holders || ++unheld_count <= REMEMBERED_MAX)
        return;

    struct host *oldest = TAILQ_LAST(&hosts, host_list);
    while (oldest->holders)
        oldest = TAILQ_PREV(oldest, host_list, link);
    TAILQ_REMOVE(&hosts, oldest, link);
    free(oldest);
    unheld_count--;
}
