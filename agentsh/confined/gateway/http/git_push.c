#include "confined/gateway/http/git_push.h"

#include "lib/base/cleanup.h"
#include "lib/policy/pushes.h"
#include "lib/policy/requests.h"

#include <sys/param.h>

#define PUSH_TYPE "application/x-git-receive-pack-request"
#define BAND_OF_DATA 1
#define BAND_OF_MESSAGES 2

struct push_reader *push_judge_head(const struct head *request, const char *path, struct verdict *verdict)
{
    AUTO_FREE char *repository = repository_before(path, PUSH_PATH);
    const char *fault = NULL;
    unsigned types = 0, zips = 0;

    FOR_EACH_IN (field, request->fields, request->field_count) {
        if (field_names_match(field->name, "Content-Type") && equal(field->value, PUSH_TYPE))
            types++;
        else if (strcasecmp(field->name, "Content-Encoding") == 0 &&
                 name_matches("gzip x-gzip", field->value))
            zips++;
        else if (name_matches("content?type content*encoding", field->name))
            fault = "its body has another type or encoding than a push has";
    }
    if (types != 1 || zips > 1)
        fault = "it needs one Content-Type, " PUSH_TYPE ", and at most one gzip";
    if (!repository || strchr(request->target, '?'))
        fault = "it doesn't go to a plain REPOSITORY" PUSH_PATH;
    if (!fault)
        return push_reader_new(zips);
    verdict_unreadable(verdict, "%s", fault);
    return NULL;
}

static bool refuse_ref(const char *repository, const char *ref, struct verdict *verdict)
{
    CLEANUP(strings_free) struct strings patterns = {0};

    push_refs_of(verdict->service, repository, &patterns);
    AUTO_FREE char *joined = strings_join(&patterns, " ");
    AUTO_FREE char *rule = patterns.count ? text_format("only %.300s may be pushed to %s", joined, repository)
                                          : text_format("nothing may be pushed to %s", repository);
    verdict->reason = "push";
    if (!push_word_is_plain(ref)) {
        refusal_set(&verdict->refusal, 403, "%s", rule);
        return false;
    }
    snprintf(verdict->needs, sizeof(verdict->needs), "%s %s", repository, ref);
    refusal_set(&verdict->refusal, 403, "%s; to allow this, add to [service %s]: push = %s", rule,
                verdict->service->name, verdict->needs);
    return false;
}

static bool refuse_option(const char *option, struct verdict *verdict)
{
    AUTO_FREE char *name = must(strndup(option, strcspn(option, "=")));

    if (!push_word_is_plain(name))
        return verdict_unreadable(verdict, "it has a push option whose name is not a plain word");
    verdict->reason = "push option";
    snprintf(verdict->needs, sizeof(verdict->needs), "%s", name);
    refusal_set(&verdict->refusal, 403,
                "a push option can have the server do more, such as merge; to allow this one, add to "
                "[service %s]: push_option = %s",
                verdict->service->name, name);
    return false;
}

bool push_judge(const struct push_reader *push, const char *path, struct verdict *verdict)
{
    AUTO_FREE char *repository = repository_before(path, PUSH_PATH);

    if (push->stage != PUSH_READ)
        return verdict_unreadable(verdict, "%s", push->fault);
    if (push->deleted) {
        verdict->reason = "push deletes";
        refusal_set(&verdict->refusal, 403, "a push may not delete %s",
                    push_word_is_plain(push->deleted) ? push->deleted : "a ref");
        return false;
    }
    FOR_EACH_IN (ref, push->refs.items, push->refs.count)
        if (!service_may_push(verdict->service, repository, *ref))
            return refuse_ref(repository, *ref, verdict);
    FOR_EACH_IN (option, push->options.items, push->options.count)
        if (!service_takes_push_option(verdict->service, *option))
            return refuse_option(*option, verdict);

    AUTO_FREE char *refs = strings_join(&push->refs, " ");
    snprintf(verdict->needs, sizeof(verdict->needs), "%s", refs);
    return true;
}

static void write_packet(const char *text, struct evbuffer *out)
{
    evbuffer_add_printf(out, "%04zx%s", PACKET_HEADER + strlen(text), text);
}

/* Moves all of `data`. */
static void write_band(char band, struct evbuffer *data, struct evbuffer *out)
{
    while (evbuffer_get_length(data)) {
        const size_t size = MIN(evbuffer_get_length(data), PACKET_MAX - PACKET_HEADER - 1);
        evbuffer_add_printf(out, "%04zx%c", PACKET_HEADER + 1 + size, band);
        evbuffer_remove_buffer(data, out, size);
    }
}

void push_write_report(const struct push_reader *push, const struct refusal *refusal, struct evbuffer *out)
{
    struct evbuffer *data = push->wants_side_band ? must(evbuffer_new()) : out;

    if (push->wants_side_band) {
        evbuffer_add_printf(data, "agentsh: %s\n", refusal->why.text);
        write_band(BAND_OF_MESSAGES, data, out);
    }
    write_packet("unpack ok\n", data);
    FOR_EACH_IN (ref, push->refs.items, push->refs.count) {
        const bool tells_why = !push->wants_side_band && ref == push->refs.items;
        AUTO_FREE char *line = text_format("ng %.4096s agentsh: %s\n", *ref,
                                           tells_why ? refusal->why.text : "nothing was pushed");
        write_packet(line, data);
    }
    evbuffer_add_printf(data, "0000");
    if (!push->wants_side_band)
        return;
    write_band(BAND_OF_DATA, data, out);
    evbuffer_add_printf(out, "0000");
    evbuffer_free(data);
}
