#include "confined/gateway/core/rulebook.h"

#include "confined/gateway/core/alterations.h"
#include "lib/base/deadline.h"
#include "lib/base/message.h"
#include "lib/policy/asking.h"

#define PORTER_MS 5000

struct rulebook rulebook;
static LIST_HEAD(, lease) leases;
static struct network_rules grants;
static int key_reader_socket = -1;
static bool key_reader_is_late;

void lease_begin(struct lease *lease, void (*cut)(void *owner), void *owner)
{
    lease->cut = cut;
    lease->owner = owner;
    LIST_INSERT_HEAD(&leases, lease, link);
}

void lease_end(struct lease *lease)
{
    if (lease->cut)
        LIST_REMOVE(lease, link);
    lease->cut = NULL;
}

bool lease_holds(const struct lease *lease)
{
    const struct access *access = &rulebook.access;

    return lease->reach != REACH_NO_RULE && access_reach(access, &lease->target) == lease->reach &&
           (!lease->has_address ||
            access_reach_address(access, &lease->target, &lease->address) == REACH_TUNNEL) &&
           (!lease->path || access_rule_on(access, &lease->target, lease->method, lease->path).is_allowed);
}

/* Cutting one may end others, so the search begins again each time. */
static void cut_lapsed(void)
{
    for (struct lease *lease = LIST_FIRST(&leases); lease;) {
        if (lease_holds(lease)) {
            lease = LIST_NEXT(lease, link);
            continue;
        }
        void (*cut)(void *owner) = lease->cut;
        if (lease->reach != REACH_NO_RULE)
            report_alteration(&lease->target, "cut what the rules no longer allow");
        lease_end(lease);
        cut(lease->owner);
        lease = LIST_FIRST(&leases);
    }
}

/* By the wall clock, which also runs while the machine sleeps. */
static void on_second(int fd, short what, void *data)
{
    static struct event *timer;
    (void)fd, (void)what, (void)data;

    timer = timer ?: event_for(-1, 0, on_second, NULL);
    if (access_expire(&rulebook.access, time(NULL)))
        cut_lapsed();
    if (rulebook.access.timed_count)
        event_await(timer, 1);
}

/* They follow the policy's own rules in the same list. */
static void apply_grants(void)
{
    struct network_rules *allow = &rulebook.access.allow;
    const size_t before = grants.count;

    grants.count = 0;
    FOR_EACH_IN (grant, grants.items, before)
        if (access_is_within_ask(&rulebook.access, grant))
            grants.items[grants.count++] = *grant;
    allow->count = rulebook.policy.network.allow.count;
    FOR_EACH_IN (grant, grants.items, grants.count)
        *APPEND(allow->items, allow->count) = *grant;
}

void rulebook_grant(const struct endpoint *target, bool lasts)
{
    APPEND(rulebook.access.allow.items, rulebook.access.allow.count)->at = *target;
    if (lasts)
        APPEND(grants.items, grants.count)->at = *target;
}

bool rulebook_take_back(const struct network_rule *rule)
{
    const size_t before = grants.count;

    grants.count = 0;
    FOR_EACH_IN (grant, grants.items, before)
        if (!network_rule_covers(rule, grant))
            grants.items[grants.count++] = *grant;
    apply_grants();
    cut_lapsed();
    return grants.count != before;
}

int rulebook_replace(struct policy *policy, const char *timed, int key_reader, struct error *error)
{
    access_free(&rulebook.access);
    policy_free(&rulebook.policy);
    rulebook.edition++;
    rulebook.policy = *policy;
    *policy = (struct policy){0};
    close_fd(&key_reader_socket);
    key_reader_socket = key_reader;
    key_reader_is_late = false;

    int r = access_build(&rulebook.policy, timed, &rulebook.access, error);
    if (r == 0 && rulebook.policy.network.upstream)
        r = upstream_parse(rulebook.policy.network.upstream, &rulebook.upstream, error);
    if (r < 0)
        return r;
    apply_grants();
    on_second(-1, 0, NULL);
    cut_lapsed();
    return 0;
}

/* The whole gateway waits for this, but only once for a filesystem that hangs. */
static int ask_key_reader(const char *name, struct message *answer)
{
    struct message stale = *answer;

    int r = key_reader_is_late ? message_receive(key_reader_socket, &stale, 0) : 0;
    if (r == 0)
        r = message_send_text(key_reader_socket, MESSAGE_KEY, name);
    if (r == 0)
        r = message_receive(key_reader_socket, answer, now_ms() + PORTER_MS);
    key_reader_is_late = r == -ETIMEDOUT;
    if (r == -EPIPE || r == -ECONNRESET)
        _exit(EXIT_FAILURE); /* the next connection gets a new gateway, and a new key reader */
    return r;
}

int rulebook_read_key(const char *name, struct bytes *out, struct error *error)
{
    CLEANUP(bytes_free) struct bytes file = {must(calloc(1, SERVICE_KEY_MAX + 1)), SERVICE_KEY_MAX};
    struct message answer = {.body = file.data, .size = file.size};

    const int r = ask_key_reader(name, &answer);
    if (r < 0)
        return fail_with(error, r, "its file can't be read");
    if (answer.type != MESSAGE_KEY && equal(file.data, "ENOENT"))
        return fail(error, ENOENT, "it is missing");
    if (answer.type != MESSAGE_KEY)
        return fail(error, EIO, "its file is unfit (%s)", file.data);

    explicit_bzero(file.data + answer.size, file.size - answer.size);
    *out = (struct bytes){TAKE_POINTER(file.data), answer.size};
    return 0;
}
