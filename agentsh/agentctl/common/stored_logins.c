#include "agentctl/common/stored_logins.h"

#include "agentctl/common/pasted_key.h"
#include "lib/network/aws_credentials.h"
#include "lib/network/key_files.h"
#include "lib/network/oauth_store.h"

static int understand_credentials(struct bytes *given, struct error *error)
{
    CLEANUP(aws_credentials_free) struct aws_credentials credentials = {0};

    const int r = aws_credentials_parse(given->data, &credentials, error);
    if (r < 0)
        return r;
    if (credentials.expiry && credentials.expiry <= time(NULL))
        return fail(error, EKEYEXPIRED,
                    "those credentials have expired; [service] command can fetch new ones");

    bytes_free(given);
    *given = aws_credentials_text(&credentials);
    return 0;
}

/* One provider's login would be sent to the other's server. */
static int check_provider(const struct service *service, const char *file, struct error *error)
{
    const bool is_codexs = strstr(file, "\"tokens\"") && strstr(file, "\"last_refresh\"");
    const bool is_googles =
        strstr(file, "googleapis.com/auth/") || strstr(file, ".apps.googleusercontent.com");

    if (is_codexs && strstr(service->oauth, ".googleapis.com/"))
        return fail(error, EINVAL, "that is Codex's login, and [service %s] takes Google's", service->name);
    if (is_googles && strstr(service->oauth, ".openai.com/"))
        return fail(error, EINVAL, "that is a Google login, and [service %s] takes Codex's auth.json",
                    service->name);
    return 0;
}

static int check_lone_token(const struct service *service, struct bytes *given, struct error *error)
{
    const int r = pasted_key_unwrap(given, service, error);
    if (r < 0)
        return r;
    return pasted_key_check(given->data, service, error);
}

static int understand_oauth_login(const struct service *service, bool is_raw, struct bytes *given,
                                  struct error *error)
{
    int r = 0;

    if (strchr(given->data, '{'))
        r = check_provider(service, given->data, error);
    else if (!is_raw)
        r = check_lone_token(service, given, error);
    if (r < 0)
        return r;

    AUTO_JSON json_t *login = oauth_login_parse(given->data, error);
    if (!login)
        return -EINVAL;
    if (!service->oauth_client && !member_value(login, "client_id") &&
        strstr(service->oauth, ".googleapis.com/"))
        return fail(
            error, EINVAL,
            "Google needs to know the login's client; give gcloud's application_default_credentials.json");

    bytes_free(given);
    given->data = json_line(login);
    given->size = strlen(given->data);
    return 0;
}

int login_understand(const struct service *service, bool is_raw, struct bytes *given, struct error *error)
{
    if (strlen(given->data) != given->size)
        return fail(error, EILSEQ, "it has a NUL, as UTF-16 does; save it as UTF-8");
    if (service->sigv4)
        return understand_credentials(given, error);
    return understand_oauth_login(service, is_raw, given, error);
}

static int examine_credentials(const char *path, struct error *error)
{
    CLEANUP(bytes_free) struct bytes text = {0};

    int r = key_file_read(path, &text, error);
    if (r < 0)
        return r;

    r = understand_credentials(&text, error);
    return r < 0 ? fail(error, -r, "%s: %s", path, error->text) : 0;
}

int login_examine(const struct service *service, const char *path, struct error *error)
{
    if (service->sigv4)
        return examine_credentials(path, error);

    AUTO_CLOSE int file = open_trusted(path, ROOT_READS, error);
    if (file < 0)
        return file == -ENOTDIR ? -ENOENT : file;

    AUTO_JSON json_t *login = oauth_store_read(file, error);
    return login ? 0 : fail(error, EINVAL, "%s: %s", path, error->text);
}
