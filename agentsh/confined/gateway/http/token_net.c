#include "confined/gateway/http/token_net.h"

#include "lib/base/text.h"

#define JWT_START "eyJ"
#define BEFORE_JSON " \t\r\n\xEF\xBB\xBF"

void token_net_see_head(struct token_net *net, const struct head *response)
{
    /* Frameworks put a weak one on whatever they make. */
    const char *tag = head_find(response, "ETag");

    if (net->mesh == MESH_WIDE && tag && !starts_with(tag, "W/"))
        net->mesh = MESH_NONE;
}

static bool is_named(const struct token_net *net, const char *name)
{
    return net->name_size == strlen(name) && strncasecmp(net->name, name, net->name_size) == 0;
}

static bool has_oauth_name(const struct token_net *net)
{
    return is_named(net, "access_token") || is_named(net, "refresh_token") || is_named(net, "id_token");
}

/* `value` has TOKEN_SIZE_MIN bytes. */
static bool is_token_value(const struct token_net *net, const char *value)
{
    if (memchr(value, '"', TOKEN_SIZE_MIN) || memchr(value, ' ', TOKEN_SIZE_MIN))
        return false;
    return net->mesh == MESH_FINE || has_oauth_name(net) || memcmp(value, JWT_START, strlen(JWT_START)) == 0;
}

static void read_in_string(struct token_net *net, char *c)
{
    if (*c == '"' && !net->is_escaped) {
        net->is_in_string = net->is_blotting = false;
        return;
    }
    net->is_escaped = *c == '\\' && !net->is_escaped;
    if (net->is_blotting) {
        *c = '*';
    } else if (net->depth == 1 && !net->is_at_value) {
        if (net->name_size < sizeof(net->name))
            net->name[net->name_size] = *c;
        net->name_size++;
    }
}

static void read_between_strings(struct token_net *net, char c)
{
    if (net->depth == 0 && c != '{') {
        if (!c || !strchr(BEFORE_JSON, c))
            net->mesh = MESH_NONE;
    } else if (c == '"') {
        net->is_in_string = true;
    } else if (c == '{' || c == '[') {
        net->depth++;
    } else if (c == '}' || c == ']') {
        if (--net->depth == 0)
            net->mesh = MESH_NONE;
    } else if (net->depth == 1 && c == ':') {
        net->is_at_value = true;
    } else if (net->depth == 1 && c == ',') {
        net->is_at_value = false;
        net->name_size = 0;
    }
}

static bool may_open_token(const struct token_net *net, char c)
{
    return c == '"' && net->depth == 1 && net->is_at_value && (is_named(net, "token") || has_oauth_name(net));
}

/* Returns how much it has judged. What is left begins with a value's quote. */
static size_t read_text(struct token_net *net, char *text, size_t size, bool is_last)
{
    for (size_t at = 0; at < size && net->mesh; at++) {
        if (net->is_in_string) {
            read_in_string(net, &text[at]);
            continue;
        }
        if (may_open_token(net, text[at])) {
            const char *value = &text[at + 1];
            const size_t known = size - at - 1;

            if (known < TOKEN_SIZE_MIN && !is_last && !memchr(value, '"', known))
                return at;
            net->is_blotting = known >= TOKEN_SIZE_MIN && is_token_value(net, value);
            net->has_blotted |= net->is_blotting;
        }
        read_between_strings(net, text[at]);
    }
    return size;
}

void token_net_pass(struct token_net *net, struct evbuffer *body, bool is_last)
{
    if (!net->mesh)
        return;
    if (net->held_size && evbuffer_prepend(body, net->held, net->held_size) < 0)
        abort();
    const size_t size = evbuffer_get_length(body);
    if (!size)
        return;
    char *text = must(evbuffer_pullup(body, -1));
    const size_t judged = read_text(net, text, size, is_last);

    net->held_size = size - judged;
    if (!net->held_size)
        return;
    memcpy(net->held, text + judged, net->held_size);

    /* A buffer can only be shortened at its front. */
    memmove(text + net->held_size, text, judged);
    evbuffer_drain(body, net->held_size);
}
