#include "confined/gateway/http/narrow_writes.h"

#include "confined/gateway/http/lfs.h"
#include "lib/policy/mutations.h"
#include "lib/policy/pushes.h"
#include "lib/policy/requests.h"

enum write_kind write_kind_of(const struct service *service, const struct head *request, const char *path,
                              bool is_allowed)
{
    CLEANUP(strings_free) struct strings readings = {0};

    if (is_allowed && !service->push.count && service->api != API_GRAPHQL)
        return WRITE_UNREAD;
    path_readings(path, &readings);
    if (request_is_push(request->method, &readings) && (service->push.count || !is_allowed))
        return WRITE_PUSH;
    if (!is_allowed)
        return WRITE_UNREAD;
    if (push_lines_need(service, request->method, path)) {
        const bool is_only_by_push = request_reading_unallowed(&service->allow, request->method, &readings);
        return is_only_by_push && name_matches("*/unlock", path) ? WRITE_LFS_UNLOCK : WRITE_UNREAD;
    }
    /* GitLab also takes GraphQL through a WebSocket, at another path. */
    if (request_is_graphql(service, request->method, path) ||
        (service->api == API_GRAPHQL && request->upgrades))
        return WRITE_GRAPHQL;
    return WRITE_UNREAD;
}

bool write_judge_head(struct narrow_write *write, const struct head *request, const char *path,
                      struct verdict *verdict)
{
    write->needs_body = equal(request->method, "POST");
    if (write->kind == WRITE_PUSH) {
        write->push = push_judge_head(request, path, verdict);
        return write->push;
    }
    if (request->upgrades)
        return verdict_unreadable(verdict, "a WebSocket could carry mutations");
    if (write->kind == WRITE_GRAPHQL)
        return graphql_judge_head(request, verdict);
    return lfs_judge_head(request, verdict);
}

static void take_push(struct narrow_write *write, struct held_body *body, struct evbuffer *upload,
                      bool is_whole, const char *path, struct verdict *verdict)
{
    const size_t size = evbuffer_get_length(upload);
    AUTO_FREE char *piece = must(malloc(size + 1));

    evbuffer_copyout(upload, piece, size);
    held_body_take(body, upload);
    if (evbuffer_get_length(upload))
        return;
    push_reader_feed(write->push, piece, size);
    if (is_whole)
        push_reader_finish(write->push);
    write->is_judged = push_reader_is_done(write->push);
    if (write->is_judged && !write_is_probe(write))
        push_judge(write->push, path, verdict);
}

/* The outline bounds what parsing costs, but has cut the document short. */
static void judge_json(struct narrow_write *write, struct held_body *body, struct verdict *verdict)
{
    const size_t size = evbuffer_get_length(body->bytes);
    const char *text = size ? (const char *)evbuffer_pullup(body->bytes, -1) : "";
    AUTO_JSON json_t *parsed = body->outline.fault ? NULL : json_parse_unambiguous(text, size, NULL);

    if (body->outline.fault)
        verdict_unreadable(verdict, "its body can't be read, as %s", body->outline.fault);
    else if (!parsed)
        verdict_unreadable(verdict, "its body is not JSON, or has a NUL, or a name twice in one object");
    else if (write->kind == WRITE_GRAPHQL)
        graphql_judge_body(parsed, &write->subjects, verdict);
    else
        lfs_judge_unlock(parsed, verdict);
}

void write_take_body(struct narrow_write *write, struct held_body *body, struct evbuffer *upload,
                     bool is_whole, const char *path, struct verdict *verdict)
{
    if (write->kind == WRITE_PUSH) {
        take_push(write, body, upload, is_whole, path, verdict);
        return;
    }
    if (evbuffer_get_length(body->bytes) + evbuffer_get_length(upload) > WRITE_BODY_MAX) {
        write->is_judged = true;
        verdict_unreadable(verdict, "its body is larger than %d MiB", WRITE_BODY_MAX >> 20);
        return;
    }
    held_body_take(body, upload);
    write->is_judged = is_whole && !evbuffer_get_length(upload);
    if (write->is_judged)
        judge_json(write, body, verdict);
}

const char *write_refusal(const struct narrow_write *write, const struct refusal *refusal, unsigned *status,
                          struct evbuffer *out)
{
    if (write->kind == WRITE_GRAPHQL) {
        graphql_write_error(refusal, out);
        return "application/json";
    }
    if (write->kind == WRITE_LFS_UNLOCK) {
        lfs_write_error(refusal, out);
        return LFS_TYPE;
    }
    if (write_is_probe(write))
        return PUSH_RESULT_TYPE;
    /* git shows the body of no other answer. */
    if (refusal->status == 403 && write->push && write->push->stage == PUSH_READ &&
        write->push->wants_report) {
        push_write_report(write->push, refusal, out);
        *status = 200;
        return PUSH_RESULT_TYPE;
    }
    evbuffer_add_printf(out, "agentsh: %s\n", refusal->why.text);
    return "text/plain";
}

void write_free(struct narrow_write *write)
{
    push_reader_free(write->push);
    subjects_free(&write->subjects);
}
