#include "draft/lend/secret_files.h"

#include "base/cleanup.h"
#include "base/text.h"

#include <fnmatch.h>

/* Patterns for a file's own name, which also match its backups, and for whole paths. */
#define SECRET_NAMES                                                                                         \
    "@(.env|.env[._-]*|*.env|.envrc|.dev.vars|id_@(rsa|dsa|ecdsa|ed25519)*|"                                 \
    "*.@(key|p8|p12|pfx|jks|keystore|ppk|kdbx|keytab|tfstate|tfvars)|"                                       \
    "[._]netrc|.npmrc|.pypirc|.pgpass|.htpasswd|.git-credentials|.vault-token|kubeconfig|"                   \
    "?(.)@(secret|secrets|credentials)?(.@(json|yml|yaml|toml|ini|txt))|client_secret*.json)"                \
    "?(~|.@(bak|backup|old|orig|save|swp|txt))"
#define SECRET_PATHS "?(*/)@(.ssh/*|.aws/*|.gnupg/*|.kube/config|.docker/config.json)"
#define PUBLIC_NAMES "*[._-]@(example|sample|template|dist|pub)?(.*)"

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool name_looks_secret(const char *path)
{
    const char *const name = basename(path);
    const bool in_hidden_folder = *path == '.' || strstr(path, "/.");

    return (matches(SECRET_NAMES, name) && !matches(PUBLIC_NAMES, name)) ||
           (in_hidden_folder && matches(SECRET_PATHS, path));
}

/* A program that only mentions the header has no key after it. */
static bool key_follows(const char *text)
{
    static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t skipped = 1; skipped; text += skipped)
        skipped = starts_with(text, "\\n") || starts_with(text, "\\r") ? 2 : strspn(text, " \t\r\n");
    return strspn(text, base64) >= 32 || starts_with(text, "Proc-Type:") || starts_with(text, "Version:") ||
           starts_with(text, "Comment:");
}

bool content_looks_secret(const char *data, size_t size)
{
    static const char *const headers[] = {"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PRIVATE KEY ----"};
    AUTO_FREE char *text = must(calloc(size + 1, 1));
    char *end = text;

    /* Without its NULs, UTF-16 reads as ASCII. */
    for (size_t i = 0; i < size; i++)
        if (data[i])
            *end++ = data[i];

    FOR_EACH (header, headers)
        for (const char *at = text; (at = strstr(at, *header)); at++)
            if (key_follows(at + strlen(*header)))
                return true;
    return starts_with(text, "PuTTY-User-Key-File-") || starts_with(text, "AGE-SECRET-KEY-1") ||
           strstr(text, "\nAGE-SECRET-KEY-1");
}
