#include "confined/gateway/http/sigv4.h"

#include "lib/base/cleanup.h"
#include "lib/policy/checks.h"

#include <event2/http.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DATE_LENGTH 8

bool sigv4_is_s3(const char *service)
{
    return name_matches("s3 s3-object-lambda s3-outposts", service);
}

static void write_hex(const unsigned char digest[SHA256_DIGEST_LENGTH], char out[SHA256_HEX_SIZE])
{
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        snprintf(out + 2 * i, 3, "%02x", digest[i]);
}

void sigv4_digest(struct evbuffer *body, char out[SHA256_HEX_SIZE])
{
    const int count = body ? evbuffer_peek(body, -1, NULL, NULL, 0) : 0;
    AUTO_FREE struct evbuffer_iovec *pieces = must(calloc((size_t)count + 1, sizeof(*pieces)));
    unsigned char digest[SHA256_DIGEST_LENGTH];
    EVP_MD_CTX *context = must(EVP_MD_CTX_new());

    if (count)
        evbuffer_peek(body, -1, NULL, pieces, count);
    bool is_sound = EVP_DigestInit(context, EVP_sha256());
    FOR_EACH_IN (piece, pieces, count)
        is_sound = is_sound && EVP_DigestUpdate(context, piece->iov_base, piece->iov_len);
    if (!is_sound || !EVP_DigestFinal(context, digest, NULL))
        abort();
    EVP_MD_CTX_free(context);
    write_hex(digest, out);
}

static char *escaped_afresh(const char *text, bool plus_is_space)
{
    size_t size = 0;
    AUTO_FREE char *plain = must(evhttp_uridecode(text, plus_is_space, &size));

    return must(evhttp_uriencode(plain, (ssize_t)size, false));
}

/* S3 takes each segment as it is meant. Other services escape it once more, and skip the empty ones. */
static void add_path(const struct signed_request *request, struct evbuffer *out)
{
    AUTO_FREE char *path = must(strndup(request->target, strcspn(request->target, "?")));
    const bool is_s3 = sigv4_is_s3(request->service);
    char *rest = path;

    strsep(&rest, "/");
    for (const char *segment; (segment = strsep(&rest, "/"));) {
        AUTO_FREE char *escaped = is_s3 ? escaped_afresh(segment, false) : must(evhttp_encode_uri(segment));
        if (is_s3 || *segment || !rest)
            evbuffer_add_printf(out, "/%s", escaped);
    }
    evbuffer_add_printf(out, "\n");
}

static int compare_texts(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

static void sort(struct strings *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(*list->items), compare_texts);
}

/* By name and then by value. So until they are sorted, a space parts the two, being below all that they have.
 */
static void add_query(const char *target, struct evbuffer *out)
{
    AUTO_FREE char *query = text_copy(strchr(target, '?') ? strchr(target, '?') + 1 : "");
    CLEANUP(strings_free) struct strings pairs = {0};

    for (char *rest = query, *pair; (pair = strsep(&rest, "&"));) {
        if (!*pair)
            continue;
        AUTO_FREE char *name = escaped_afresh(strsep(&pair, "="), true);
        AUTO_FREE char *value = escaped_afresh(pair ? pair : "", true);
        strings_addf(&pairs, "%s %s", name, value);
    }
    sort(&pairs);
    FOR_EACH_IN (pair, pairs.items, pairs.count)
        *strchr(*pair, ' ') = '=';

    AUTO_FREE char *joined = strings_join(&pairs, "&");
    evbuffer_add_printf(out, "%s\n", joined);
}

static void add_value(const char *value, struct evbuffer *out)
{
    AUTO_FREE char *words = text_copy(value);
    const char *before = "";
    char *rest = NULL;

    for (const char *word = strtok_r(words, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        evbuffer_add_printf(out, "%s%s", before, word);
        before = " ";
    }
}

/* Returns the list of their names. */
static char *add_fields(const struct head *head, struct evbuffer *out)
{
    CLEANUP(strings_free) struct strings names = {0};

    FOR_EACH_IN (field, head->fields, head->field_count) {
        AUTO_FREE char *name = text_copy(field->name);
        lowercase(name);
        if (!strings_contain(&names, name))
            strings_add(&names, name);
    }
    sort(&names);
    FOR_EACH_IN (name, names.items, names.count) {
        const char *before = ":";
        evbuffer_add_printf(out, "%s", *name);
        FOR_EACH_IN (field, head->fields, head->field_count)
            if (strcasecmp(field->name, *name) == 0) {
                evbuffer_add_printf(out, "%s", before);
                add_value(field->value, out);
                before = ",";
            }
        evbuffer_add_printf(out, "\n");
    }
    return strings_join(&names, ";");
}

/* Each step's result is the key of the next. */
static void sign(const char *secret, const char *const steps[], size_t count, char out[SHA256_HEX_SIZE])
{
    CLEANUP(bytes_free) struct bytes key = {text_format("AWS4%s", secret), strlen("AWS4") + strlen(secret)};

    FOR_EACH_IN (step, steps, count) {
        const struct bytes next = {must(calloc(1, SHA256_DIGEST_LENGTH)), SHA256_DIGEST_LENGTH};
        must(HMAC(EVP_sha256(), key.data, (int)key.size, (const unsigned char *)*step, strlen(*step),
                  (unsigned char *)next.data, NULL));
        bytes_free(&key);
        key = next;
    }
    write_hex((const unsigned char *)key.data, out);
}

char *sigv4_authorization(const struct signed_request *request, const struct aws_credentials *credentials)
{
    const char *moment = head_find(request->signed_fields, "X-Amz-Date");
    AUTO_FREE char *date = must(strndup(moment, DATE_LENGTH));
    AUTO_FREE char *scope = text_format("%s/%s/%s/aws4_request", date, request->region, request->service);
    struct evbuffer *canonical = must(evbuffer_new());
    char digest[SHA256_HEX_SIZE], signature[SHA256_HEX_SIZE];

    evbuffer_add_printf(canonical, "%s\n", request->method);
    add_path(request, canonical);
    add_query(request->target, canonical);
    AUTO_FREE char *names = add_fields(request->signed_fields, canonical);
    evbuffer_add_printf(canonical, "\n%s\n%s", names, request->payload);
    sigv4_digest(canonical, digest);
    evbuffer_free(canonical);

    AUTO_FREE char *text = text_format(ALGORITHM "\n%s\n%s\n%s", moment, scope, digest);
    const char *const steps[] = {date, request->region, request->service, "aws4_request", text};
    sign(credentials->secret.data, steps, ARRAY_SIZE(steps), signature);
    return text_format(ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s", credentials->id.data,
                       scope, names, signature);
}
