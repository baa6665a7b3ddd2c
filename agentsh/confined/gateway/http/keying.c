#include "confined/gateway/http/keying.h"

#include "lib/network/renewed_keys.h"
#include "lib/policy/key_sources.h"

/* A renewal's file may be deleted, or the rules changed, while it is awaited. */
#define WAITS_MAX 2
/* One ChatGPT login may belong to several workspaces, and this picks the one that she logged in to. */
#define ACCOUNT_FIELD "ChatGPT-Account-Id"

static enum keyed refuse_as(const char *reason, struct route *route, const char *why)
{
    route->reason = reason;
    route->is_allowed = false;
    route->refusal_lasts = true;
    refusal_set(&route->refusal, 503, "[service %s] has no key: %s; see agentctl check %s", route->service,
                why, rulebook.account);
    return KEYED_FAILED;
}

static enum keyed refuse(struct route *route, const char *why)
{
    return refuse_as("not renewed", route, why);
}

static enum keyed put_stored_key(struct route *route, const struct service *service, struct head *request)
{
    CLEANUP(bytes_free) struct bytes key = {0};
    struct error error;

    if (rulebook_read_key(service->name, &key, &error) < 0 ||
        route_put_key(route, service, request, &key, &error) < 0)
        return refuse_as("no key", route, error.text);
    return KEYED_READY;
}

static void read_renewed(const char *service, struct renewed_key *out)
{
    CLEANUP(bytes_free) struct bytes text = {0};
    struct error ignored; /* the renewer makes the file, or says why it can't */

    if (rulebook_read_key(service, &text, &ignored) == 0)
        renewed_key_parse(&text, out);
}

static bool needs_renewal(const struct keying *keying, const struct renewed_key *renewed)
{
    const time_t now = time(NULL);

    /* What has just been renewed is used, however short its life. */
    if (keying->waits)
        return !renewed->serial && keying->waits < WAITS_MAX;
    if (renewed_key_is_live(renewed, now) && !(keying->was_refused && renewed->serial == keying->serial))
        return false;
    return renewed_key_may_be_replaced(renewed, now);
}

enum keyed keying_find(struct keying *keying, struct route *route, struct head *request, struct event *wake)
{
    const struct service *service = route_service(route);
    CLEANUP(renewed_key_free) struct renewed_key renewed = {0};
    struct error error;

    if (!equal(service->name, route->service) || !service_has_key(service) ||
        (keying->was_refused && !service_renews(service)))
        return refuse(route, "the rules have just changed");
    if (!service_renews(service))
        return put_stored_key(route, service, request);

    read_renewed(service->name, &renewed);
    const bool is_new = renewed.serial != keying->serial;
    const bool must_wait = needs_renewal(keying, &renewed);
    keying->serial = renewed.serial;
    if (must_wait) {
        keying->waits++;
        renewal_await(&keying->renewal, service->name, renewed.serial, wake);
        return KEYED_WAITING;
    }

    if (renewed.serial && !renewed.key.data)
        return refuse(route, renewed.failure.text);
    if (!renewed.serial || (keying->waits && !is_new && !renewed_key_is_live(&renewed, time(NULL))))
        return refuse(route, "its renewal broke off, and the system's log says why");
    if (keying->was_refused && (!keying->copy.bytes || equal(renewed.key.data, keying->sent.data)))
        return KEYED_NO_OTHER;

    if (renewed.account[0]) {
        head_remove_all(request, ACCOUNT_FIELD);
        head_add(request, ACCOUNT_FIELD, renewed.account);
    }
    if (route_put_key(route, service, request, &renewed.key, &error) < 0)
        return refuse(route, error.text);
    bytes_free(&keying->sent);
    keying->sent = (struct bytes){TAKE_POINTER(renewed.key.data), renewed.key.size};
    if (!keying->was_refused)
        body_copy_begin(&keying->copy);
    return KEYED_READY;
}

/* A registry answers so to every key, and names where that buys a token. */
static bool sends_for_token(const struct head *response)
{
    const char *challenge = head_find(response, "WWW-Authenticate");
    return challenge && starts_with(challenge, "Bearer realm=") && strstr(challenge, "service=");
}

bool keying_note_refusal(struct keying *keying, const struct head *response)
{
    const bool refuses = response->status == 401 ? !sends_for_token(response) : signing_was_refused(response);

    if (!keying->sent.data || keying->was_refused || !refuses)
        return false;
    keying->was_refused = true;
    keying->waits = 0;
    return true;
}

void keying_end(struct keying *keying)
{
    keying->wait = KEYING_IDLE;
    renewal_cancel(&keying->renewal);
    body_copy_drop(&keying->copy);
    bytes_free(&keying->sent);
}
