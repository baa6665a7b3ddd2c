#include "confined/gateway/http/signing.h"

#include "confined/gateway/http/credentials.h"
#include "lib/base/cleanup.h"
#include "lib/policy/key_sources.h"
#include "lib/policy/requests.h"

#define PAYLOAD_FIELD "X-Amz-Content-Sha256"

static const char presigning_parameters[] =
    " x-amz-algorithm x-amz-credential x-amz-date x-amz-expires"
    " x-amz-signedheaders x-amz-signature x-amz-security-token awsaccesskeyid ";

/* So a link that was signed with the stand-ins works, and one that the agent signed with a key of its own
 * doesn't. */
static void drop_presigning(struct head *request)
{
    CLEANUP(strings_free) struct strings kept = {0};
    AUTO_FREE char *former = request->target;
    char *query = former;
    const char *path = strsep(&query, "?");

    for (const char *pair; (pair = strsep(&query, "&"));)
        if (!query_names_any(pair, presigning_parameters))
            strings_add(&kept, pair);

    AUTO_FREE char *pairs = strings_join(&kept, "&");
    request->target = text_format("%s%s%s", path, kept.count ? "?" : "", pairs);
}

static bool is_digest(const char *text)
{
    return strlen(text) == SHA256_HEX_SIZE - 1 && !text[strspn(text, "0123456789abcdef")];
}

/* S3 holds the body against what the client says of it, so an upload of any size can stream. */
static bool take_clients_word(struct signing *signing, const struct head *request, struct verdict *verdict)
{
    const char *said = head_find(request, PAYLOAD_FIELD);

    if (!said)
        said = "UNSIGNED-PAYLOAD";
    if (!is_digest(said) && !equal(said, "UNSIGNED-PAYLOAD") &&
        !equal(said, "STREAMING-UNSIGNED-PAYLOAD-TRAILER"))
        return verdict_unreadable(verdict, "each chunk of its body is signed with the stand-in; turn off the "
                                           "client's chunked encoding, or its signing of payloads");
    snprintf(signing->payload, sizeof(signing->payload), "%s", said);
    return true;
}

/* `source` is BUCKET/KEY. It is sought as the request's own bucket is named: in the host, or else in the
 * path. */
static bool may_read_object(const struct access *access, const struct endpoint *target, const char *source)
{
    const char *after_bucket = NULL;
    struct endpoint at = *target;
    AUTO_FREE char *path = NULL;
    struct error ignored;

    for (const char *next = target->host; (next = strstr(next, ".s3.")); next++)
        after_bucket = next;
    AUTO_FREE char *whole = text_format("/%s", source + (source[0] == '/'));
    const char *key = after_bucket ? strchr(whole + 1, '/') : whole;
    if (!key || request_path_read(key, &path, &ignored) < 0)
        return false;

    if (after_bucket) {
        AUTO_FREE char *host = text_format("%.*s%s", (int)(key - whole - 1), whole + 1, after_bucket);
        if (endpoint_set_host(&at, host, strlen(host)) < 0)
            return false;
    }
    if (access_reach(access, &at) != REACH_SERVICE)
        return false;
    const struct ruling ruling = access_rule_on(access, &at, "GET", path);
    return ruling.is_allowed && ruling.service->sigv4;
}

/* Or the agent could copy what it may not read to where it may. */
static bool judge_copies(const struct endpoint *target, const struct head *request, struct verdict *verdict)
{
    FOR_EACH_IN (field, request->fields, request->field_count)
        if (field_names_match(field->name, "X-Amz-Copy-Source") &&
            !may_read_object(verdict->access, target, field->value))
            return verdict_unreadable(verdict, "it copies an object that the rules don't let the agent GET");
    if (strchr(request->target, '?') &&
        query_names_any(strchr(request->target, '?') + 1, " x-amz-copy-source "))
        return verdict_unreadable(verdict, "its query names an object to copy, as only a header may");
    return true;
}

bool signing_begin(struct signing *signing, const struct service *service, const struct endpoint *target,
                   struct head *request, struct verdict *verdict)
{
    const struct signing_scope scope = signing_scope_of(service->sigv4, "");

    if (sigv4_is_s3(scope.service)) {
        if (!judge_copies(target, request, verdict) || !take_clients_word(signing, request, verdict))
            return false;
        head_remove_all(request, PAYLOAD_FIELD);
        head_add(request, PAYLOAD_FIELD, signing->payload);
    } else {
        signing->needs_body = request->has_body;
        sigv4_digest(NULL, signing->payload);
    }
    head_remove_all(request, "X-Amz-Date");
    head_remove_all(request, "Date");
    drop_presigning(request);
    return true;
}

void signing_take_body(struct signing *signing, struct head *request, struct evbuffer *body)
{
    sigv4_digest(body, signing->payload);
    request->length = (int64_t)evbuffer_get_length(body);
    if (head_find(request, PAYLOAD_FIELD)) {
        head_remove_all(request, PAYLOAD_FIELD);
        head_add(request, PAYLOAD_FIELD, signing->payload);
    }
}

/* What AWS insists on, and nothing that a proxy on the way may change. */
static bool is_signed_field(const char *name)
{
    return name_matches("x-amz-* content-type content-md5", name);
}

static void write_lines(const struct head *head, struct bytes *out)
{
    CLEANUP(strings_free) struct strings lines = {0};

    FOR_EACH_IN (field, head->fields, head->field_count)
        strings_addf(&lines, "%s: %s\r\n", field->name, field->value);
    out->data = strings_join(&lines, "");
    out->size = strlen(out->data);
}

int signing_finish(const struct signing *signing, const struct service *service, const char *authority,
                   const struct head *request, const char *key, struct mask *mask, struct bytes *out,
                   struct error *error)
{
    const struct signing_scope scope = signing_scope_of(service->sigv4, authority);
    CLEANUP(aws_credentials_free) struct aws_credentials credentials = {0};
    CLEANUP(head_free) struct head ours = HEAD_EMPTY;
    CLEANUP(head_free) struct head signed_fields = HEAD_EMPTY;
    char moment[sizeof("20270102T091407Z")];
    struct tm parts;

    const int r = aws_credentials_parse(key, &credentials, error);
    if (r < 0)
        return r;
    if (credentials.expiry && credentials.expiry <= time(NULL))
        return fail(error, EKEYEXPIRED, "its credentials have expired");

    strftime(moment, sizeof(moment), "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    head_add(&ours, "X-Amz-Date", moment);
    mask_add(mask, credentials.id.data);
    if (credentials.token.data) {
        head_add(&ours, "X-Amz-Security-Token", credentials.token.data);
        mask_add(mask, credentials.token.data); /* AWS quotes it in some errors */
    }

    head_add(&signed_fields, "Host", authority);
    FOR_EACH_IN (field, ours.fields, ours.field_count)
        head_add(&signed_fields, field->name, field->value);
    FOR_EACH_IN (field, request->fields, request->field_count)
        if (is_signed_field(field->name))
            head_add(&signed_fields, field->name, field->value);

    const struct signed_request whole = {request->method,  request->target, &signed_fields,
                                         signing->payload, scope.service,   scope.region};
    AUTO_FREE char *authorization = sigv4_authorization(&whole, &credentials);
    head_add(&ours, "Authorization", authorization);
    write_lines(&ours, out);
    return 0;
}

bool signing_was_refused(const struct head *response)
{
    const char *type = head_find(response, "X-Amzn-ErrorType");

    return (response->status == 400 || response->status == 403) && type &&
           name_matches("ExpiredToken* UnrecognizedClient* InvalidClientTokenId*", type);
}
