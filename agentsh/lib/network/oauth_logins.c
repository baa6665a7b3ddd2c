#include "lib/network/oauth_logins.h"

#include "lib/network/base64.h"
#include "lib/network/renewed_keys.h"
#include "lib/policy/services.h"

#include <event2/http.h>
#include <sys/param.h>

#define UNSTATED_SECONDS 3600
#define SECONDS_MAX (UINT64_C(1) << 40)

static const char *const texts[] = {"refresh_token", "access_token", "client_id", "client_secret",
                                    "account_id"};

/* NULL unless a header could carry it. */
static const char *member_word(const json_t *object, const char *key)
{
    const char *text = json_member_text(object, key);

    for (const char *c = text; c && *c; c++)
        if (*c < ' ' || *c > '~')
            return NULL;
    return text && *text ? text : NULL;
}

/* Some servers quote the number. 0 if there is none. */
static time_t member_seconds(const json_t *object, const char *key, unsigned per_second)
{
    const json_t *value = member_value(object, key);
    const double count = json_is_string(value) ? strtod(item_text(value), NULL) : json_number_value(value);

    return count > 0 ? (time_t)MIN(count / per_second, (double)SECONDS_MAX) : 0;
}

/* OpenAI's tokens are JWTs, and Codex's file has no other word of their end. 0 for any other token. */
static time_t expiry_in_token(const char *token)
{
    const char *dot = strchr(token, '.');
    CLEANUP(bytes_free) struct bytes claims = {0};

    if (!dot || !base64_decode_any(dot + 1, strcspn(dot + 1, "."), &claims))
        return 0;
    AUTO_JSON json_t *object = json_parse_bytes(claims.data, claims.size, NULL);
    return member_seconds(object, "exp", 1);
}

static time_t expiry_in_file(const json_t *tokens)
{
    if (member_value(tokens, "expires_at"))
        return member_seconds(tokens, "expires_at", 1);
    if (member_value(tokens, "expiry_date"))
        return member_seconds(tokens, "expiry_date", 1000);
    return expiry_in_token(member_text(tokens, "access_token"));
}

static const char *fault_of_file(const json_t *file, const json_t *tokens)
{
    if (!json_is_object(file))
        return "it begins as JSON does, but isn't whole";
    if (equal(member_text(file, "type"), "service_account"))
        return "it is a service account's key, and no login; have a command print that account's token";
    if (!member_word(tokens, "refresh_token") && member_word(file, "OPENAI_API_KEY"))
        return "it has an API key, and no ChatGPT login; the preset codex takes that key";
    if (!member_word(tokens, "refresh_token"))
        return "it has no refresh_token";
    if (strstr(member_word(tokens, "refresh_token"), STAND_IN))
        return "it has the stand-in that the agent gets in place of the login";
    if (strlen(member_text(tokens, "account_id")) >= RENEWED_ACCOUNT_SIZE)
        return "its account_id is too long";
    return NULL;
}

static json_t *login_of_file(const char *text, struct error *error)
{
    AUTO_JSON json_t *file = json_parse(text);
    const json_t *tokens = json_is_object(member_value(file, "tokens")) ? member_value(file, "tokens") : file;
    const char *fault = fault_of_file(file, tokens);

    if (fault) {
        error_set(error, 0, "%s", fault);
        return NULL;
    }

    json_t *login = must(json_object());
    FOR_EACH (name, texts)
        if (member_word(tokens, *name))
            json_put_text(login, *name, member_word(tokens, *name));
    if (member_value(login, "access_token"))
        json_put_number(login, "expires_at", expiry_in_file(tokens));
    return login;
}

json_t *oauth_login_parse(const char *text, struct error *error)
{
    const char *start = text + strspn(text, "\xef\xbb\xbf \t\r\n");
    CLEANUP(bytes_free) struct bytes token = {text_copy(text), strlen(text)};

    if (*start == '{')
        return login_of_file(start, error);
    if (service_key_clean(&token, error) < 0)
        return NULL;
    return must(json_pack("{ss}", "refresh_token", token.data));
}

static char *as_form(json_t *fields)
{
    CLEANUP(strings_free) struct strings pairs = {0};

    FOR_EACH_MEMBER (name, value, fields) {
        AUTO_FREE char *escaped = must(evhttp_encode_uri(item_text(value)));
        strings_addf(&pairs, "%s=%s", name, escaped);
    }
    return strings_join(&pairs, "&");
}

struct bytes oauth_request_body(const json_t *login, const char *client, bool as_json)
{
    AUTO_JSON json_t *fields = must(json_object());
    AUTO_FREE char *words = text_copy(client ? client : "");
    char *rest = NULL;
    const char *id = strtok_r(words, " \t", &rest);
    const char *secret = id ? strtok_r(NULL, " \t", &rest) : NULL;

    if (member_word(login, "client_id")) {
        id = member_word(login, "client_id");
        secret = member_word(login, "client_secret");
    }
    json_put_text(fields, "grant_type", "refresh_token");
    json_put_text(fields, "refresh_token", member_text(login, "refresh_token"));
    if (id)
        json_put_text(fields, "client_id", id);
    if (secret)
        json_put_text(fields, "client_secret", secret);

    char *body = as_json ? json_compact(fields) : as_form(fields);
    return (struct bytes){body, strlen(body)};
}

/* Only codes that we know are quoted, since a server's own words may repeat the token. */
static int explain_refusal(const json_t *answer, unsigned status, struct error *error)
{
    static const char *const endings[] = {"invalid_grant", "refresh_token_expired", "refresh_token_reused",
                                          "refresh_token_invalidated", "bad_refresh_token"};
    static const char *const others[] = {"invalid_client", "unauthorized_client", "invalid_request",
                                         "invalid_scope", "unsupported_grant_type"};
    const json_t *said = member_value(answer, "error");
    const char *code = json_is_object(said) ? member_text(said, "code") : item_text(said);

    FOR_EACH (known, endings)
        if (equal(code, *known))
            return fail(error, EKEYREVOKED, "its login has ended (%s), so a new one must be stored", *known);
    FOR_EACH (known, others)
        if (equal(code, *known))
            return fail(error, EKEYREJECTED, "its OAuth server answered %u (%s)", status, *known);
    return fail(error, EPROTO, "its OAuth server answered %u, and gave no token", status);
}

int oauth_take_answer(json_t *login, unsigned status, const struct bytes *answer, time_t now,
                      struct error *error)
{
    AUTO_JSON json_t *object = json_parse_bytes(answer->data, answer->size, NULL);
    const char *access = member_word(object, "access_token");
    const char *refresh = member_word(object, "refresh_token");

    if (status / 100 == 2 && refresh)
        json_put_text(login, "refresh_token", refresh);
    if (status / 100 != 2 || !access)
        return explain_refusal(object, status, error);

    const time_t seconds = member_seconds(object, "expires_in", 1);
    time_t expiry = seconds ? now + seconds : expiry_in_token(access);
    if (expiry <= now)
        expiry = now + UNSTATED_SECONDS;
    json_put_text(login, "access_token", access);
    json_put_number(login, "expires_at", expiry);
    return 0;
}
