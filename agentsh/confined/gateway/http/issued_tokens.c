#include "confined/gateway/http/issued_tokens.h"

#include "confined/gateway/core/alterations.h"
#include "confined/gateway/http/credentials.h"
#include "confined/gateway/http/lfs.h"
#include "lib/policy/requests.h"

#include <inttypes.h>
#include <sys/random.h>

/* A client whose token has been forgotten gets a 401, and asks for another. */
#define TOKENS_MAX 1024
#define CHALLENGES_MAX 64
#define TOKEN_SIZE_MAX 16384

struct link {
    struct endpoint at;
    char *path;
};

static const struct lfs_action {
    const char *name, *method;
    bool writes;
} lfs_actions[] = {{"download", "GET"}, {"upload", "PUT", true}, {"verify", "POST", true}};

static struct challenge {
    struct endpoint registry;
    struct link realm;
} * challenges[CHALLENGES_MAX];

static struct token {
    enum issuing kind;
    char *stand_in;
    struct bytes authorization;
    struct link link; /* the realm that issued it, or the object that it is for */
    char *service;    /* whose key earned it, or NULL */

    const struct lfs_action *action; /* of LFS's alone */
    struct link batch;               /* where that was offered */
} * tokens[TOKENS_MAX];

static bool is_same_host(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && equal(a->host, b->host);
}

static bool leads_to(const struct link *link, const struct endpoint *at, const char *path)
{
    return is_same_host(&link->at, at) && equal(link->path, path);
}

static bool link_parse(const char *url, struct link *out)
{
    CLEANUP(head_free) struct head request = {.target = text_copy(url)};
    struct error ignored;

    return (request_take_origin(&request, "https://", HTTPS_PORT, &out->at) == 0 ||
            request_take_origin(&request, "http://", HTTP_PORT, &out->at) == 0) &&
           request_path_read(request.target, &out->path, &ignored) == 0;
}

/* Of `Bearer realm="URL",service="NAME"`, for the caller to free. Or NULL. */
static char *realm_of(const char *challenge)
{
    const char *realm = strcasestr(challenge, "realm=");

    if (strncasecmp(challenge, "Bearer ", strlen("Bearer ")) != 0 || !realm)
        return NULL;
    /* A scope that comes first may quote the client's words. */
    bool is_quoted = false;
    for (const char *c = challenge; c < realm; c++)
        is_quoted ^= *c == '"';
    if (is_quoted || !strchr(" ,", realm[-1]))
        return NULL;
    realm += strlen("realm=");
    realm += *realm == '"';
    return must(strndup(realm, strcspn(realm, "\", ")));
}

static struct challenge *challenge_of(const struct endpoint *registry)
{
    FOR_EACH (challenge, challenges)
        if (*challenge && is_same_host(&(*challenge)->registry, registry))
            return *challenge;
    return NULL;
}

static void note_realm(const struct endpoint *registry, struct link realm)
{
    static size_t next;
    struct challenge *challenge = challenge_of(registry);

    if (!challenge) {
        struct challenge **slot = &challenges[next++ % CHALLENGES_MAX];
        if (!*slot)
            *slot = must(calloc(1, sizeof(**slot)));
        challenge = *slot;
    }
    free(challenge->realm.path);
    *challenge = (struct challenge){*registry, realm};
}

void note_challenge(const struct endpoint *registry, const struct head *response)
{
    FOR_EACH_IN (field, response->fields, response->field_count) {
        if (strcasecmp(field->name, "WWW-Authenticate") != 0)
            continue;
        AUTO_FREE char *url = realm_of(field->value);
        struct link realm;
        if (url && link_parse(url, &realm))
            note_realm(registry, realm);
    }
}

bool is_realm(const struct place *place)
{
    FOR_EACH (challenge, challenges)
        if (*challenge && leads_to(&(*challenge)->realm, place->at, place->path))
            return true;
    return false;
}

/* Many an ordinary API has a /token too, but takes no password there. */
static bool looks_like_realm(const struct head *request, const char *path, bool has_password)
{
    const char *mark = strchr(request->target, '?'), *query = mark ? mark + 1 : "";

    return (has_password && name_matches("*/token */token/ */auth */auth/", path)) ||
           strstr(query, "scope=repository") ||
           (name_matches("*token* *auth*", path) && query_names_any(query, " scope service "));
}

bool service_has_password(const struct service *service)
{
    return service->basic || (service->header && strcasestr(service->header, "Basic "));
}

/* The agent needn't wait for a challenge, so where a key would earn the token, its look counts too. */
bool asks_for_registry_token(const struct head *request, const struct place *place)
{
    const struct service *service = place->service;

    return equal(request->method, "GET") &&
           (is_realm(place) || (service_has_key(service) &&
                                looks_like_realm(request, place->path, service_has_password(service))));
}

static void token_free(struct token *token)
{
    if (!token)
        return;
    free(token->stand_in);
    bytes_free(&token->authorization);
    free(token->link.path);
    free(token->batch.path);
    free(token->service);
    free(token);
}

static bool fits_in_header(const char *text)
{
    for (const char *c = text; *c; c++)
        if (*c < ' ' || *c > '~')
            return false;
    return *text && strlen(text) <= TOKEN_SIZE_MAX;
}

/* Takes over the link. */
static struct token *keep_token(enum issuing kind, const char *scheme, const char *value, struct link link,
                                const struct service *service)
{
    static size_t next;
    struct token *token = must(malloc(sizeof(*token)));
    uint64_t name = 0;

    /* Only so that one from an earlier gateway isn't taken for another. */
    if (getrandom(&name, sizeof(name), 0) != sizeof(name))
        abort();
    *token = (struct token){.kind = kind,
                            .stand_in = text_format(TOKEN_STAND_IN "%016" PRIx64, name),
                            .authorization = {text_format("%s%s", scheme, value)},
                            .link = link,
                            .service = service_has_key(service) ? text_copy(service->name) : NULL};
    token->authorization.size = strlen(token->authorization.data);
    token_free(tokens[next % TOKENS_MAX]);
    tokens[next++ % TOKENS_MAX] = token;
    return token;
}

static bool swap_registry_token(json_t *answer, const struct place *issuer)
{
    static const char *const names[] = {"token", "access_token"};
    bool is_changed = false;

    FOR_EACH (name, names) {
        const char *value = json_member_text(answer, *name);
        if (!value || !*value)
            continue;
        is_changed = true;
        /* The agent can make a token as long as it likes, by asking for many scopes. */
        if (!fits_in_header(value)) {
            json_object_del(answer, *name);
            report_alteration(issuer->at, "removed a token that doesn't fit in a header from an answer");
            continue;
        }
        const struct link realm = {*issuer->at, text_copy(issuer->path)};
        json_put_text(answer, *name,
                      keep_token(ISSUES_REGISTRY_TOKEN, "Bearer ", value, realm, issuer->service)->stand_in);
    }
    if (!is_changed)
        return false;
    json_object_del(answer, "refresh_token");
    json_object_del(answer, "id_token");
    if (!is_realm(issuer))
        report_alteration(issuer->at, "put a stand-in for the token in an answer");
    return true;
}

static bool withhold_lfs_token(json_t *headers, const char *name, const struct place *issuer)
{
    if (!service_has_key(issuer->service) || json_object_del(headers, name) < 0)
        return false;
    report_alteration(issuer->at, "removed the token of an LFS link that can't be followed");
    return true;
}

/* A link for writing is kept even without a token, as the link itself is then the permission. */
static bool swap_lfs_token(json_t *offer, const struct lfs_action *action, const struct place *issuer,
                           const struct access *access)
{
    json_t *headers = json_member(offer, "header", JSON_OBJECT);
    const char *const name = json_member_text(headers, "authorization") ? "authorization" : "Authorization";
    const char *value = json_member_text(headers, name);
    const bool has_token = value && fits_in_header(value);
    struct link link;

    if (!value && !action->writes)
        return false;
    /* GitLab puts the client's oid in the link, whatever that is. */
    if ((value && *value && !has_token) || !link_parse(member_text(offer, "href"), &link))
        return withhold_lfs_token(headers, name, issuer);
    /* We would not see that request, so its client needs the token, if it can get there at all. */
    if (!access_site(access, &link.at)) {
        free(link.path);
        return access_reach(access, &link.at) != REACH_TUNNEL && withhold_lfs_token(headers, name, issuer);
    }
    struct token *token = keep_token(ISSUES_LFS_LINKS, "", has_token ? value : "", link, issuer->service);
    token->action = action;
    token->batch = (struct link){*issuer->at, text_copy(issuer->path)};
    if (has_token)
        json_put_text(headers, name, token->stand_in);
    return has_token;
}

enum swap swap_issued_tokens(enum issuing issuing, const struct place *issuer, const struct access *access,
                             struct evbuffer *answer)
{
    const size_t size = evbuffer_get_length(answer);
    AUTO_JSON json_t *parsed =
        size ? json_parse_bytes((const char *)evbuffer_pullup(answer, -1), size, NULL) : NULL;
    bool is_changed = false;

    if (!json_is_object(parsed))
        return SWAP_UNREAD;
    if (issuing == ISSUES_REGISTRY_TOKEN)
        is_changed = swap_registry_token(parsed, issuer);
    else
        FOR_EACH_ITEM (object, member_value(parsed, "objects"))
            FOR_EACH (action, lfs_actions)
                is_changed |= swap_lfs_token(member_value(member_value(object, "actions"), action->name),
                                             action, issuer, access);
    if (!is_changed)
        return SWAP_NEEDLESS;

    AUTO_FREE char *text = json_line(parsed);
    evbuffer_drain(answer, size);
    evbuffer_add(answer, text, strlen(text));
    return SWAP_DONE;
}

static bool may_go(const struct token *token, const struct head *request, const struct place *place)
{
    if (token->kind == ISSUES_LFS_LINKS)
        return leads_to(&token->link, place->at, place->path) &&
               equal(token->action->method, equal(request->method, "HEAD") ? "GET" : request->method);

    const struct challenge *challenge = challenge_of(place->at);
    return challenge && leads_to(&challenge->realm, &token->link.at, token->link.path) &&
           (!token->service || equal(token->service, place->service->name));
}

const char *issued_authorization(const struct head *request, const struct place *place)
{
    const char *given = head_find(request, "Authorization");
    const char *stand_in = given ? strstr(given, TOKEN_STAND_IN) : NULL;

    if (!stand_in)
        return NULL;
    FOR_EACH (token, tokens)
        if (*token && equal((*token)->stand_in, stand_in) && may_go(*token, request, place))
            return (*token)->authorization.data;
    return NULL;
}

/* One server's word must not open what another's key guards. */
static bool may_be_opened_by(const struct token *token, const struct place *place)
{
    return !service_has_key(place->service) || is_same_host(&token->batch.at, place->at) ||
           (token->service && equal(token->service, place->service->name));
}

bool is_offered_upload(const struct head *request, const struct place *place, const struct access *access)
{
    FOR_EACH (slot, tokens) {
        const struct token *token = *slot;
        if (token && token->action && token->action->writes && may_go(token, request, place) &&
            may_be_opened_by(token, place) && lfs_may_upload(access, &token->batch.at, token->batch.path))
            return true;
    }
    return false;
}
