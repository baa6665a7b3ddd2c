#include "confined/gateway/http/head.h"

#include "lib/base/cleanup.h"
#include "lib/policy/requests.h"

#include <inttypes.h>

void head_add(struct head *head, const char *name, const char *value)
{
    *APPEND(head->fields, head->field_count) = (struct field){text_copy(name), text_copy(value)};
}

const char *head_find(const struct head *head, const char *name)
{
    FOR_EACH_IN (field, head->fields, head->field_count)
        if (strcasecmp(field->name, name) == 0)
            return field->value;
    return NULL;
}

void head_remove(struct head *head, size_t index)
{
    struct field *field = &head->fields[index];

    free(field->name);
    free(field->value);
    memmove(field, field + 1, (--head->field_count - index) * sizeof(*field));
}

void head_remove_all(struct head *head, const char *name)
{
    for (size_t i = head->field_count; i--;)
        if (field_names_match(head->fields[i].name, name))
            head_remove(head, i);
}

void head_free(struct head *head)
{
    while (head->field_count)
        head_remove(head, head->field_count - 1);
    free(head->fields);
    free(head->method);
    free(head->target);
    free(head->phrase);
    *head = HEAD_EMPTY;
}

struct head head_take(struct head *head)
{
    const struct head taken = *head;
    *head = HEAD_EMPTY;
    return taken;
}

int request_take_origin(struct head *request, const char *scheme, uint16_t default_port, struct endpoint *out)
{
    if (strncasecmp(request->target, scheme, strlen(scheme)) != 0)
        return -ENOMSG;
    const char *host = request->target + strlen(scheme), *path = host + strcspn(host, "/?");
    if (endpoint_parse(host, (size_t)(path - host), default_port, out) < 0)
        return -EINVAL;

    AUTO_FREE char *former = request->target;
    request->target = text_format("%s%s", *path == '/' ? "" : "/", path);
    return 0;
}

void head_write_fields(const struct head *head, bool is_chunked, struct evbuffer *out)
{
    FOR_EACH_IN (field, head->fields, head->field_count)
        if (!field_is_gateways(field->name))
            evbuffer_add_printf(out, "%s: %s\r\n", field->name, field->value);

    if (head->upgrades)
        evbuffer_add_printf(out, "Upgrade: %s\r\nConnection: Upgrade\r\n", head_find(head, "Upgrade") ?: "");
    if (is_chunked)
        evbuffer_add_printf(out, "Transfer-Encoding: chunked\r\n");
    else if (head->length != LENGTH_UNKNOWN)
        evbuffer_add_printf(out, "Content-Length: %" PRId64 "\r\n", head->length);
}

void body_write(struct evbuffer *data, bool is_chunked, bool is_last, struct evbuffer *out)
{
    const size_t size = evbuffer_get_length(data);

    if (is_chunked && size)
        evbuffer_add_printf(out, "%zx\r\n", size);
    evbuffer_add_buffer(out, data);
    if (is_chunked && size)
        evbuffer_add(out, "\r\n", 2);
    if (is_chunked && is_last)
        evbuffer_add(out, "0\r\n\r\n", 5);
}

char *refusal_phrase(const struct refusal *refusal)
{
    static const struct {
        unsigned status;
        const char *text;
    } phrases[] = {{200, "OK"},
                   {403, "Forbidden"},
                   {426, "Upgrade Required"},
                   {431, "Request Header Fields Too Large"},
                   {501, "Not Implemented"},
                   {502, "Bad Gateway"},
                   {503, "Service Unavailable"}};
    const char *text = "Bad Request";

    FOR_EACH (phrase, phrases)
        if (phrase->status == refusal->status)
            text = phrase->text;
    return text_format("%s (agentsh: %s)", text, refusal->why.text);
}
