#include "confined/renewer/refresh.h"

#include "confined/renewer/token_post.h"
#include "lib/network/key_files.h"
#include "lib/network/oauth_store.h"
#include "lib/policy/key_sources.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>

/* The standard asks for a form. Codex sends JSON, and so that is what its server is sure to take. */
#define TAKES_JSON "auth.openai.com"

int refresh_prepare(const struct sealed_plan *plan, const char *store, struct refresh *out,
                    struct error *error)
{
    struct error unsaid; /* it names the host's files, which agentctl check shows to the administrator */

    AUTO_CLOSE int trusted = open_trusted(store, ROOT_READS, &unsaid);
    if (trusted == -ENOENT || trusted == -ENOTDIR)
        return fail(error, ENOENT, "its login is missing");
    if (trusted < 0)
        return fail(error, -trusted, "its login's file is unfit");

    /* Only root could make the path lead elsewhere by now. */
    out->store = open(store, O_RDWR | O_CLOEXEC);
    if (out->store < 0)
        return fail_errno(error, "its login's file can't be written");

    FOR_EACH_SEALED (const struct sealed_key, key, plan, plan->keys)
        if (equal(sealed_text(plan, key->name), UPSTREAM_KEY) &&
            key_file_read(sealed_text(plan, key->path), &out->proxy_credentials, &unsaid) < 0)
            return fail(error, EIO, "[network] upstream_credentials can't be read");
    return 0;
}

static int ask_server(const struct refresh *refresh, const struct policy *policy,
                      const struct service *service, json_t *login, struct error *error)
{
    CLEANUP(bytes_free) struct bytes credentials = {0};
    CLEANUP(bytes_free) struct bytes answer = {0};
    struct token_post post = {0};
    struct endpoint proxy;
    unsigned status = 0;

    int r = oauth_url_parse(service->oauth, &post.server, &post.path, error);
    if (r < 0)
        return r;

    if (policy->network.upstream && !endpoint_is_loopback(&post.server.at)) {
        r = upstream_parse(policy->network.upstream, &proxy, error);
        if (r < 0)
            return r;
        post.proxy = &proxy;
    }
    if (refresh->proxy_credentials.data) {
        credentials = (struct bytes){text_copy(refresh->proxy_credentials.data),
                                     strlen(refresh->proxy_credentials.data)};
        r = service_key_clean(&credentials, error);
        if (r < 0)
            return fail(error, -r, "[network] upstream_credentials: %s", error->text);
        post.proxy_credentials = credentials.data;
    }

    const bool as_json = equal(post.server.at.host, TAKES_JSON);
    CLEANUP(bytes_free) struct bytes body = oauth_request_body(login, service->oauth_client, as_json);
    post.body = body;
    post.type = as_json ? "application/json" : "application/x-www-form-urlencoded";
    r = token_post_send(&post, &status, &answer, error);
    if (r < 0)
        return r;
    return oauth_take_answer(login, status, &answer, time(NULL), error);
}

/* The server may take a refresh token only once. So its successor is on the disk before anything else is
 * done. */
static int renew_login(const struct refresh *refresh, const struct policy *policy,
                       const struct service *service, json_t *login, struct error *error)
{
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    int r = oauth_store_prepare(refresh->store, error);
    if (r < 0)
        return fail(error, -r, "its login isn't renewed, as %s", error->text);

    json_object_del(login, "access_token");
    const int asked = ask_server(refresh, policy, service, login, error);
    r = oauth_store_write(refresh->store, login, error);
    if (r < 0)
        return fail(error, -r, "its next login may be lost, as %s", error->text);
    return asked;
}

/* It came with the login, or another account that shares the file has just renewed it, or this host has
 * rebooted. */
static bool has_usable_token(const json_t *login, const char *useless)
{
    const char *token = json_member_text(login, "access_token");

    return token && !(useless && equal(token, useless)) &&
           member_number(login, "expires_at") > (uint64_t)time(NULL) + EXPIRY_MARGIN;
}

int refresh_run(const struct refresh *refresh, const struct policy *policy, const struct service *service,
                const char *useless, struct renewed_key *next)
{
    struct error *error = &next->failure;

    if (flock(refresh->store, LOCK_EX) < 0)
        return fail_errno(error, "its login's file can't be locked");
    alarm(RENEWAL_SECONDS);

    AUTO_JSON json_t *login = oauth_store_read(refresh->store, error);
    if (!login)
        return fail(error, EINVAL, "its login is unfit: %s", error->text);

    const int r = has_usable_token(login, useless) ? 0 : renew_login(refresh, policy, service, login, error);
    if (r < 0)
        return r;

    const char *token = member_text(login, "access_token");
    next->key = (struct bytes){text_copy(token), strlen(token)};
    next->until = renewed_key_end(service, (time_t)member_number(login, "expires_at"), time(NULL));
    snprintf(next->account, sizeof(next->account), "%s", member_text(login, "account_id"));
    return 0;
}
