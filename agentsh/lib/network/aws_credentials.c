#include "lib/network/aws_credentials.h"

#include "lib/base/json.h"
#include "lib/cli/times.h"
#include "lib/policy/checks.h"
#include "lib/policy/services.h"

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum part {
    PART_ID,
    PART_SECRET,
    PART_TOKEN,
    PART_EXPIRY,
    PART_COUNT
};

/* As name_matches() reads them. */
static const char *const names[PART_COUNT] = {
    [PART_ID] = "AccessKeyId aws_access_key_id Access?key?ID",
    [PART_SECRET] = "SecretAccessKey aws_secret_access_key Secret?access?key",
    [PART_TOKEN] = "SessionToken Token aws_session_token aws_security_token",
    [PART_EXPIRY] = "Expiration aws_credential_expiration",
};

/* They point into the text, or into its JSON. */
struct parts {
    const char *of[PART_COUNT];
    bool has_several;
};

static void note(struct parts *parts, const char *name, const char *value)
{
    for (enum part part = 0; part < PART_COUNT; part++)
        if (*value && name_matches(names[part], name)) {
            parts->has_several |= parts->of[part] && !equal(parts->of[part], value);
            parts->of[part] = value;
        }
}

static void read_json(json_t *object, struct parts *parts)
{
    FOR_EACH_MEMBER (name, value, object)
        if (name_matches("Credentials AccessKey roleCredentials", name))
            read_json(value, parts);
        else if (json_member_text(object, name))
            note(parts, name, item_text(value));
}

static char *unquoted(char *text)
{
    text[strcspn(text, "\r\n")] = '\0';
    char *value = trim(text);
    unquote(value);
    return value;
}

/* Of a file with several profiles, only the default one counts. */
static void read_assignments(char *text, struct parts *parts)
{
    const bool has_default = strstr(text, "[default]");
    bool is_wanted = true;

    for (char *line; (line = strsep(&text, "\r\n"));) {
        line = trim(line);
        if (*line == '[')
            is_wanted = !has_default || starts_with(line, "[default]");
        if (starts_with(line, "export "))
            line += strlen("export ");
        char *name = strsep(&line, "=");
        if (line && is_wanted)
            note(parts, trim(name), unquoted(line));
    }
}

static void read_table(char *text, struct parts *parts)
{
    char *headings = strsep(&text, "\n");

    while (headings && text)
        note(parts, unquoted(strsep(&headings, ",")), unquoted(strsep(&text, ",")));
}

static void read_in_order(char *text, struct parts *parts)
{
    char *rest = NULL;

    for (enum part part = 0; part <= PART_TOKEN; part++)
        parts->of[part] = strtok_r(part ? NULL : text, ":" BLANKS, &rest);
    parts->has_several = strtok_r(NULL, ":" BLANKS, &rest) != NULL;
}

static bool is_word(const char *text, const char *barred)
{
    while (*text > ' ' && *text <= '~' && !strchr(barred, *text))
        text++;
    return !*text;
}

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){text_copy(text), strlen(text)};
}

static int take_parts(const struct parts *parts, struct aws_credentials *out, struct error *error)
{
    const char *const *of = parts->of;
    struct timespec expiry = {0};

    if (!of[PART_ID] || !of[PART_SECRET])
        return fail(error, EINVAL,
                    "it lacks an access key's id or its secret; give ID:SECRET, a credentials file, or what "
                    "aws configure export-credentials prints");
    if (parts->has_several)
        return fail(error, EINVAL, "it has more than one set of credentials; give one alone");
    if (!is_word(of[PART_ID], "/,") || !is_word(of[PART_SECRET], "") ||
        (of[PART_TOKEN] && !is_word(of[PART_TOKEN], "")))
        return fail(error, EILSEQ, "it has a character that AWS's credentials don't");
    if (starts_with(of[PART_ID], STAND_IN))
        return fail(error, EINVAL, "it has the stand-in that the agent gets in place of the key");
    if (starts_with(of[PART_ID], "ASIA") && !of[PART_TOKEN])
        return fail(error, EINVAL, "its key is a temporary one, and lacks its session token");
    if (of[PART_EXPIRY] && (moment_parse(of[PART_EXPIRY], 0, &expiry, error) < 0 || expiry.tv_sec < 0))
        return fail(error, EINVAL, "its Expiration is not a time such as 2027-01-02T09:14:07Z");

    *out =
        (struct aws_credentials){bytes_of(of[PART_ID]), bytes_of(of[PART_SECRET]), .expiry = expiry.tv_sec};
    if (of[PART_TOKEN])
        out->token = bytes_of(of[PART_TOKEN]);
    return 0;
}

int aws_credentials_parse(const char *text, struct aws_credentials *out, struct error *error)
{
    CLEANUP(bytes_free) struct bytes copy = bytes_of(text + strspn(text, BYTE_ORDER_MARK BLANKS));
    AUTO_JSON json_t *object = copy.data[0] == '{' ? json_parse(copy.data) : NULL;
    struct parts parts = {0};

    if (copy.data[0] == '{')
        read_json(object, &parts);
    else if (strcasestr(copy.data, "aws_access_key_id"))
        read_assignments(copy.data, &parts);
    else if (strcasestr(copy.data, "Access key ID"))
        read_table(copy.data, &parts);
    else
        read_in_order(copy.data, &parts);
    return take_parts(&parts, out, error);
}

struct bytes aws_credentials_text(const struct aws_credentials *credentials)
{
    AUTO_JSON json_t *object = must(json_pack("{si ss ss}", "Version", 1, "AccessKeyId", credentials->id.data,
                                              "SecretAccessKey", credentials->secret.data));
    char expiry[sizeof("-2147483648-01-02T09:14:07Z")];
    struct tm parts;

    if (credentials->token.data)
        json_put_text(object, "SessionToken", credentials->token.data);
    if (credentials->expiry &&
        strftime(expiry, sizeof(expiry), "%FT%TZ", gmtime_r(&credentials->expiry, &parts)))
        json_put_text(object, "Expiration", expiry);

    char *line = json_compact(object);
    return (struct bytes){line, strlen(line)};
}

void aws_credentials_free(struct aws_credentials *credentials)
{
    bytes_free(&credentials->id);
    bytes_free(&credentials->secret);
    bytes_free(&credentials->token);
}
