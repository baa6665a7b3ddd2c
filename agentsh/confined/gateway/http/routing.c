#include "confined/gateway/http/routing.h"

#include "confined/gateway/core/alterations.h"
#include "confined/gateway/core/recent_key.h"
#include "confined/gateway/http/api_calls.h"
#include "confined/gateway/http/grpc.h"
#include "confined/gateway/http/lfs.h"
#include "confined/gateway/http/vetting.h"
#include "confined/gateway/outward/basic.h"
#include "confined/gateway/outward/dial.h"
#include "lib/policy/key_sources.h"

#include <sys/param.h>

#define REMOVALS_TOLD_MAX 8

static char *authority_of(const struct route *route)
{
    const struct endpoint *target = &route->lease.target;

    if (target->port == (route->is_secure ? HTTPS_PORT : HTTP_PORT))
        return text_copy(target->host);
    return text_format("%s:%u", target->host, target->port);
}

static void write_head(const struct head *request, const char *credentials, struct route *route)
{
    AUTO_FREE char *authority = authority_of(route);
    struct evbuffer *text = must(evbuffer_new());

    evbuffer_add_printf(text, "%s %s%s%s HTTP/1.1\r\nHost: %s\r\n%s", request->method,
                        route->stops_at_upstream ? "http://" : "", route->stops_at_upstream ? authority : "",
                        request->target, authority, credentials);
    head_write_fields(request, request->has_body && request->length == LENGTH_UNKNOWN, text);
    evbuffer_add_printf(text, "%s\r\n",
                        request->keeps_alive || request->upgrades ? "" : "Connection: close\r\n");

    route->head.size = evbuffer_get_length(text);
    route->head.data = must(calloc(1, route->head.size + 1));
    evbuffer_remove(text, route->head.data, route->head.size);
    evbuffer_free(text);
}

/* A secret that a compressed answer echoed could not be blotted out, nor its usage be read. */
static void ask_for_plain_answer(struct head *request)
{
    head_remove_all(request, "Accept-Encoding");
    head_add(request, "Accept-Encoding", "identity");
    head_remove_all(request, "grpc-accept-encoding");
    if (is_grpc(request))
        head_add(request, "grpc-accept-encoding", "identity");
}

/* Sets *out to the header's line. */
static int write_key(const struct service *service, struct bytes *key, struct mask *mask, struct bytes *out,
                     struct error *error)
{
    const int r = service_key_clean(key, error);
    if (r < 0)
        return r;

    if (service->basic) {
        CLEANUP(bytes_free) struct bytes token = basic_token(service->basic, key->data);
        out->data = text_format("Authorization: Basic %s\r\n", token.data);
        mask_add(mask, token.data);
    } else {
        const char *mark = strstr(strchr(service->header, ':'), KEY_MARK);
        out->data = text_format("%.*s%s%s\r\n", (int)(mark - service->header), service->header, key->data,
                                mark + strlen(KEY_MARK));
    }
    mask_add(mask, key->data);
    out->size = strlen(out->data);
    return 0;
}

static int fetch_key(const struct service *service, struct mask *mask, struct bytes *out, struct error *error)
{
    CLEANUP(bytes_free) struct bytes key = {0};

    const int r = recent_key_read(service->name, &key, error);
    return r < 0 ? r : write_key(service, &key, mask, out, error);
}

int route_put_key(struct route *route, const struct service *service, struct head *request, struct bytes *key,
                  struct error *error)
{
    CLEANUP(bytes_free) struct bytes lines = {0};
    AUTO_FREE char *authority = authority_of(route);

    mask_close(&route->mask);
    route->mask = (struct mask){0};
    const int r = service->sigv4 ? signing_finish(&route->signing, service, authority, request, key->data,
                                                  &route->mask, &lines, error)
                                 : write_key(service, key, &route->mask, &lines, error);
    if (r < 0)
        return r;
    bytes_free(&route->head);
    write_head(request, lines.data, route);
    return 0;
}

const struct service *route_service(const struct route *route)
{
    return access_rule_on(&rulebook.access, &route->lease.target, route->lease.method, route->path).service;
}

void route_refuse(struct route *route, const struct verdict *verdict)
{
    route->refusal = verdict->refusal;
    route->reason = verdict->reason;
    route->is_allowed = false;
    memcpy(route->needs, verdict->needs, sizeof(route->needs));
}

static void judge_call(const struct service *service, struct head *request, struct route *route)
{
    struct verdict verdict = {&rulebook.access, service};

    /* Nothing is kept from the agent by this, as its client then posts the same. */
    if (call_has_plain_form(route->api, request, route->path)) {
        route->reason = "no websocket";
        route->is_allowed = true;
        refusal_set(&route->refusal, 426, "the gateway doesn't read a WebSocket; use POST");
        return;
    }
    route->announced_size = request->length;
    if (!route->refusal.status &&
        !call_judge(route->api, request, route->path, &verdict, &route->call, &route->order))
        route_refuse(route, &verdict);
}

static void judge_lfs(const struct service *service, const struct head *request, struct route *route)
{
    struct verdict verdict = {&rulebook.access, service};

    route->issuing = ISSUES_LFS_LINKS;
    route->announced_size = request->length;
    route->must_be_lfs_download = !lfs_may_upload(&rulebook.access, &route->lease.target, route->path);
    if (!lfs_judge_head(request, &verdict))
        route_refuse(route, &verdict);
}

/* Of those that no rule allows, an upload that LFS has been offered passes, and a push is read. */
static void find_write(const struct service *service, const struct head *request, struct route *route)
{
    const bool has_no_rule = route->refusal.status && equal(route->reason, "no rule");
    const struct place place = {&route->lease.target, route->path, service};

    if (route->api || (route->refusal.status && !has_no_rule))
        return;
    route->write.kind = write_kind_of(service, request, route->path, !has_no_rule);
    if (route->write.kind == WRITE_PUSH) {
        route->refusal.status = 0;
    } else if (has_no_rule && is_offered_upload(request, &place, &rulebook.access)) {
        route->refusal.status = 0;
        route->reason = "lfs link";
        route->lease.path = NULL;
    }
}

static void judge_write(const struct service *service, const struct head *request, struct route *route)
{
    struct verdict verdict = {&rulebook.access, service};

    if (!write_judge_head(&route->write, request, route->path, &verdict))
        route_refuse(route, &verdict);
}

static void begin_signing(const struct service *service, struct head *request, struct route *route)
{
    struct verdict verdict = {&rulebook.access, service};

    route->announced_size = request->length;
    if (!signing_begin(&route->signing, service, &route->lease.target, request, &verdict))
        route_refuse(route, &verdict);
}

/* Returns what its Authorization stood for, or NULL. */
static const char *strip(const struct service *service, struct head *request, struct route *route)
{
    const struct place place = {&route->lease.target, route->path, service};
    const bool only_reads = equal(request->method, "GET") || equal(request->method, "HEAD");
    CLEANUP(strings_free) struct strings removed = {0};

    if (!route->api && asks_for_registry_token(request, &place))
        route->issuing = ISSUES_REGISTRY_TOKEN;
    const char *issued = issued_authorization(request, &place);
    if (issued)
        head_remove_all(request, "Authorization");

    /* A key of the agent's own must not earn a token, nor open a socket that it could write to. */
    request_strip(request, service,
                  !service_has_key(service) && only_reads && !request->upgrades && !route->issuing, &removed);
    FOR_EACH_IN (what, removed.items, MIN(removed.count, REMOVALS_TOLD_MAX))
        report_alteration(&route->lease.target, "removed %s", *what);
    return issued;
}

static void route_to_service(struct head *request, struct route *route)
{
    const struct site *site = access_site(&rulebook.access, &route->lease.target);
    CLEANUP(bytes_free) struct bytes key = {0};
    struct vetted vetted;
    struct error error;

    route->lease.target = site->url.at;
    route->is_secure = site->url.is_secure;
    request_vet(&rulebook.access, &site->url.at, request, &vetted);
    route->service = text_copy(vetted.service->name);
    route->lease.method = request->method;
    route->lease.path = route->path = vetted.path;
    route->reason = vetted.reason;
    route->refusal = vetted.refusal;
    route->api = api_reader_at(vetted.service, &site->url.at, route->path);
    find_write(vetted.service, request, route);
    route->is_grpc = !route->api && !route->write.kind && is_grpc(request);
    route->is_lfs = !route->api && !route->write.kind && is_lfs_batch(request->method, route->path);
    const char *issued = route->refusal.status ? NULL : strip(vetted.service, request, route);
    if (route->api)
        judge_call(vetted.service, request, route);
    if (route->write.kind && !route->refusal.status)
        judge_write(vetted.service, request, route);
    if (route->is_lfs && !route->refusal.status)
        judge_lfs(vetted.service, request, route);
    if (vetted.service->sigv4 && !route->refusal.status)
        begin_signing(vetted.service, request, route);
    if (route->refusal.status)
        return;

    if (issued) {
        key.data = text_format("Authorization: %s\r\n", issued);
        key.size = strlen(key.data);
        const char *space = strrchr(issued, ' ');
        mask_add(&route->mask, space ? space + 1 : issued);
    } else if (service_renews(vetted.service) || vetted.service->sigv4) {
        route->is_keyed_last = true;
    } else if (service_has_key(vetted.service) && fetch_key(vetted.service, &route->mask, &key, &error) < 0) {
        route->reason = "no key";
        route->refusal_lasts = true;
        refusal_set(&route->refusal, 503, "[service %s] has no key: %s; see agentctl check %s",
                    route->service, error.text, rulebook.account);
        return;
    }
    if (service_has_key(vetted.service))
        route->net.mesh = !issued && service_has_password(vetted.service) ? MESH_FINE : MESH_WIDE;
    if (route->issuing == ISSUES_REGISTRY_TOKEN && route->net.mesh)
        route->net.mesh = MESH_FINE;
    if (route->issuing)
        head_remove_all(request, "Range");
    if (key.data || route->is_keyed_last || route->call || route->issuing)
        ask_for_plain_answer(request);
    route->is_allowed = true;
    request->keeps_alive = true;
    if (!route->is_keyed_last)
        write_head(request, key.data ?: "", route);
}

static void route_as_proxy(struct head *request, struct route *route)
{
    CLEANUP(bytes_free) struct bytes authorization = {0};

    /* The offer of HTTP/2 is optional, and would make a tunnel of an ordinary request. */
    request->upgrades = request->upgrades && strcasecmp(head_find(request, "Upgrade"), "h2c") != 0;
    /* After an upgrade anything may follow, so that goes through a tunnel to the checked server. */
    route->stops_at_upstream = dial_uses_upstream(&route->lease.target) && !request->upgrades;
    if (route->stops_at_upstream && upstream_authorization(&authorization, &route->refusal.why) < 0) {
        route->refusal.status = 502;
        return;
    }
    if (authorization.size && equal(request->method, "TRACE")) {
        refusal_set(&route->refusal, 403, "TRACE would show the upstream proxy's password");
        report_connection(&route->lease.target, false, "bad request", "");
        return;
    }
    /* Its error pages may quote the request. */
    if (authorization.size) {
        CLEANUP(bytes_free) struct bytes token = {text_copy(strrchr(authorization.data, ' ') + 1)};
        token.size = strcspn(token.data, "\r");
        token.data[token.size] = '\0';
        mask_add(&route->mask, token.data);
    }
    write_head(request, authorization.data ?: "", route);
}

static bool find_target(struct head *request, struct route *route)
{
    struct endpoint *target = &route->lease.target;
    const int r = equal(request->method, "CONNECT")
                      ? -ENOMSG
                      : request_take_origin(request, "http://", HTTP_PORT, target);
    const struct site *site = r < 0 ? NULL : access_site(&rulebook.access, target);

    if (r == -ENOMSG)
        refusal_set(&route->refusal, 400, "this is a proxy; ask for an http:// URL, or begin with CONNECT");
    else if (r < 0 || strchr(request->target, '\t'))
        refusal_set(&route->refusal, 400, "the URL's host is not a plain name or address");
    else if (site && site->url.is_secure)
        refusal_set(&route->refusal, 400, "that port is a service's, which takes https://");
    else
        return true;
    report_connection(target, false, "bad request", "");
    return false;
}

static void judge(bool is_at_site, struct head *request, struct route *route)
{
    route->lease.reach = access_reach(&rulebook.access, &route->lease.target);
    if (route->lease.reach == REACH_SERVICE) {
        /* At the proxy the URL counts, as it does for any other host. */
        if (!is_at_site)
            head_remove_all(request, "Host");
        route_to_service(request, route);
    } else if (route->lease.reach == REACH_TUNNEL && !is_at_site) {
        route_as_proxy(request, route);
    } else if (route->lease.reach == REACH_NO_RULE && !is_at_site) {
        route->wanted = route->lease.target;
    } else {
        report_out_of_reach(&route->lease.target, route->lease.reach, &route->refusal);
    }
    /* As Claude Code asks its provider about a host before it fetches from there. */
    if (route->refusal.status && route->reason && equal(route->reason, "fetch"))
        endpoint_parse(route->needs, strlen(route->needs), 0, &route->wanted);
}

void route_find(const struct endpoint *site, struct head *request, struct route *out)
{
    *out = (struct route){.edition = rulebook.edition};
    if (site)
        out->lease.target = *site;
    if (site || find_target(request, out))
        judge(site, request, out);
}

void route_find_again(bool is_at_site, struct head *request, struct route *route)
{
    const struct endpoint target = route->lease.target;

    route_free(route);
    *route = (struct route){.lease.target = target, .edition = rulebook.edition};
    judge(is_at_site, request, route);
}

void route_free(struct route *route)
{
    lease_end(&route->lease);
    bytes_free(&route->head);
    mask_close(&route->mask);
    write_free(&route->write);
    free(route->service);
    free(route->path);
}
