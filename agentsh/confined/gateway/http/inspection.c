#include "confined/gateway/http/inspection.h"

#include "confined/gateway/http/lfs.h"

#include <sys/param.h>

static void judge(struct held_body *body, struct verdict *verdict, struct route *route)
{
    struct error error;

    AUTO_JSON json_t *parsed = held_body_parse(body, &error);
    if (!parsed)
        verdict_unreadable(verdict, "its body can't be read, as %s", error.text);
    else if (!route->is_lfs)
        fields_judge(route->api, route->call->place, parsed, verdict, &route->order);
    else if (lfs_judge_objects(parsed, verdict) && route->must_be_lfs_download)
        lfs_judge_body(parsed, route->path, verdict);
}

/* git reads no answer until it has sent its whole pack, so a refused one is thrown away first. */
static bool advance_write(struct held_body *body, struct evbuffer *upload, bool is_whole, struct route *route)
{
    struct narrow_write *write = &route->write;

    if (!write->is_judged) {
        struct verdict verdict = {&rulebook.access, route_service(route)};
        write_take_body(write, body, upload, is_whole, route->path, &verdict);
        if (verdict.refusal.status)
            route_refuse(route, &verdict);
        else
            memcpy(route->needs, verdict.needs, sizeof(route->needs));
    }
    /* The gateway does the login, so the server needn't hear of a push that may yet be refused. */
    if (write_is_probe(write)) {
        route->reason = "probe";
        refusal_set(&route->refusal, 200, "send the push");
    }
    if (write->kind != WRITE_PUSH || !route->refusal.status)
        return write->is_judged;
    evbuffer_drain(upload, evbuffer_get_length(upload));
    return is_whole;
}

bool inspection_advance(struct held_body *body, struct evbuffer *upload, bool is_whole, struct route *route)
{
    if (route->write.needs_body)
        return advance_write(body, upload, is_whole, route);

    const size_t size = evbuffer_get_length(body->bytes) + evbuffer_get_length(upload);
    const size_t size_max = route->is_lfs ? LFS_BODY_MAX : route->api->body_max;
    struct verdict verdict = {&rulebook.access};

    if (MAX((int64_t)size, route->announced_size) > (int64_t)size_max) {
        verdict_unreadable(&verdict, "its body is larger than %zu MiB", size_max >> 20);
        route_refuse(route, &verdict);
        return true;
    }
    held_body_take(body, upload);
    if (!body->outline.fault && (!is_whole || evbuffer_get_length(upload)))
        return false;

    verdict.service = route_service(route);
    judge(body, &verdict, route);
    if (verdict.refusal.status)
        route_refuse(route, &verdict);
    return true;
}

bool inspection_only_hold(struct held_body *body, struct evbuffer *upload, bool is_whole, struct route *route)
{
    const size_t size = evbuffer_get_length(body->bytes) + evbuffer_get_length(upload);
    struct verdict verdict = {&rulebook.access};

    if (MAX((int64_t)size, route->announced_size) > SIGNED_BODY_MAX) {
        verdict_unreadable(&verdict, "its body is over %d MiB, and too large to sign", SIGNED_BODY_MAX >> 20);
        route_refuse(route, &verdict);
        return true;
    }
    held_body_take(body, upload);
    return is_whole && !evbuffer_get_length(upload);
}

/* 400 is the one status at which every agent gives up at once, and shows the message. */
unsigned inspection_write_error(const struct route *route, const struct refusal *refusal,
                                struct evbuffer *out)
{
    const unsigned status = refusal->status == 403 || route->refusal_lasts ? 400 : refusal->status;
    AUTO_FREE char *message = text_format("agentsh: %s", refusal->why.text);
    AUTO_JSON json_t *body = must(route->api->error_body(status, message));
    AUTO_FREE char *line = json_line(body);

    evbuffer_add(out, line, strlen(line));
    return status;
}
