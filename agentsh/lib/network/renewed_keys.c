#include "lib/network/renewed_keys.h"

#include "lib/base/json.h"

#include <glob.h>
#include <inttypes.h>
#include <sys/param.h>

#define PATH_START RUN_DIR "/%s.renewed:" /* no account's name has a colon */
#define EARLY_RENEWAL_SECONDS 10
#define EARLY_RENEWALS_AT_ONCE 6

static time_t member_time(const json_t *object, const char *key)
{
    return (time_t)(member_number(object, key) & INT64_MAX / 2);
}

void renewed_key_parse(const struct bytes *text, struct renewed_key *out)
{
    AUTO_JSON json_t *record = json_parse_bytes(text->data, text->size, NULL);
    const char *key = json_member_text(record, "key");

    *out = (struct renewed_key){.serial = member_number(record, "serial"),
                                .until = member_time(record, "until"),
                                .strained_until = member_time(record, "strained_until")};
    if (key)
        out->key = (struct bytes){text_copy(key), strlen(key)};
    error_set(&out->failure, 0, "%s", member_text(record, "failure"));
    snprintf(out->account, sizeof(out->account), "%s", member_text(record, "account"));
}

struct bytes renewed_key_text(const struct renewed_key *renewed)
{
    AUTO_JSON json_t *record = must(json_object());

    json_put(record, "serial", json_unsigned(renewed->serial));
    json_put_number(record, "until", renewed->until);
    json_put_number(record, "strained_until", renewed->strained_until);
    json_put_text(record, "account", renewed->account);
    if (renewed->key.data)
        json_put_text(record, "key", renewed->key.data);
    else
        json_put_text(record, "failure", renewed->failure.text);

    char *line = json_line(record);
    return (struct bytes){line, strlen(line)};
}

void renewed_key_free(struct renewed_key *renewed)
{
    bytes_free(&renewed->key);
}

time_t renewed_key_end(const struct service *service, time_t expiry, time_t now)
{
    const time_t lifetime = (time_t)service->lifetime;

    if (!expiry)
        return now + (lifetime ? lifetime : DEFAULT_LIFETIME);

    const time_t end = expiry - MIN(EXPIRY_MARGIN, (expiry - now) / 2);
    return lifetime ? MIN(end, now + lifetime) : end;
}

bool renewed_key_is_live(const struct renewed_key *renewed, time_t now)
{
    return renewed->key.data && now < renewed->until;
}

static bool has_lapsed(const struct renewed_key *renewed, time_t now)
{
    return !renewed->serial || (renewed->key.data && now >= renewed->until);
}

/* More than can have built up means that the clock was set back. */
static time_t strain_left(const struct renewed_key *renewed, time_t now)
{
    const time_t left = renewed->strained_until - now;

    if (left < 0 || left > (time_t)EARLY_RENEWALS_AT_ONCE * EARLY_RENEWAL_SECONDS)
        return 0;
    return left;
}

bool renewed_key_may_be_replaced(const struct renewed_key *renewed, time_t now)
{
    return has_lapsed(renewed, now) ||
           strain_left(renewed, now) <= (time_t)(EARLY_RENEWALS_AT_ONCE - 1) * EARLY_RENEWAL_SECONDS;
}

time_t renewed_key_strain(const struct renewed_key *renewed, time_t now)
{
    return now + strain_left(renewed, now) + (has_lapsed(renewed, now) ? 0 : EARLY_RENEWAL_SECONDS);
}

char *renewed_key_path(const struct service *service, const char *account)
{
    AUTO_FREE char *terms = text_format("%" PRIu64 " %d", service->lifetime, service->sigv4 != NULL);
    uint64_t digest = digest_add(DIGEST_START, terms);

    if (service->command) {
        digest = digest_add(digest, service->command);
        digest = digest_add(digest, service->user);
    } else {
        digest = digest_add(digest, service->oauth);
        digest = digest_add(digest, service->oauth_client ? service->oauth_client : "");
        digest = digest_add(digest, service->key ? service->key : service->name);
    }
    return text_format(PATH_START "%016" PRIx64, account, digest);
}

int renewed_keys_forget(const char *account, struct error *error)
{
    AUTO_FREE char *pattern = text_format(PATH_START "*", account);
    CLEANUP(globfree) glob_t files = {0};

    if (glob(pattern, 0, NULL, &files) != 0)
        return 0;
    FOR_EACH_IN (path, files.gl_pathv, files.gl_pathc)
        if (unlink(*path) < 0 && errno != ENOENT)
            return fail_errno(error, "can't delete %s", *path);
    return 0;
}
