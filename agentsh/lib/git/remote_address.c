#include "lib/git/remote_address.h"

#include "lib/base/cleanup.h"

#include <ctype.h>

static char *plain_path(const char *text)
{
    char *path = text_format("/%s", text + strspn(text, "/"));
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    if (length > strlen(".git") && equal(path + length - strlen(".git"), ".git"))
        path[length - strlen(".git")] = '\0';
    return path;
}

bool remote_address_parse(const char *text, struct remote_address *out)
{
    const char *scheme_end = strstr(text, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : text;
    const char *at = memrchr(start, '@', strcspn(start, "/"));
    const char *host = at ? at + 1 : start;
    const char *rest = host + strcspn(host, ":/");

    *out = (struct remote_address){must(strndup(host, (size_t)(rest - host)))};
    for (char *letter = out->host; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (*rest == ':' && scheme_end) {
        if (name_matches("http://* https://*", text))
            out->port = must(strndup(rest + 1, strcspn(rest + 1, "/")));
        rest += strcspn(rest, "/");
    } else if (*rest == ':') {
        rest++;
    }
    out->path = plain_path(rest);
    return isalnum((unsigned char)out->host[0]) && out->path[1];
}

void remote_address_free(struct remote_address *address)
{
    free(address->host);
    free(address->port);
    free(address->path);
}
