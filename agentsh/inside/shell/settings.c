#include "inside/shell/settings.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/protocol.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/prctl.h>

static void take_line(struct settings *settings, const char *key, const char *value)
{
    const struct {
        const char *key;
        bool *flag;
        struct strings *list;
    } fields[] = {
        {"subprocesses", &settings->subprocesses},
        {"containers", &settings->containers},
        {"mcp", &settings->mcp},
        {"client_key", &settings->client_key},
        {"locked", &settings->locked},
        {"command", .list = &settings->commands},
        {"pass", .list = &settings->pass},
        {"set", .list = &settings->set},
        {"secret", .list = &settings->secrets},
    };

    if (equal(key, "program"))
        settings->program = text_copy(value);
    FOR_EACH (field, fields) {
        if (equal(field->key, key) && field->flag)
            *field->flag = equal(value, "1");
        else if (equal(field->key, key))
            strings_add(field->list, value);
    }
}

int settings_load(struct settings *out, struct error *error)
{
    CLEANUP(bytes_free) struct bytes file = {0};
    AUTO_CLOSE int fd = open(SANDBOX_SETTINGS, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    /* In a user namespace of its own making, the account could show root's files only by being root there. */
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != 0 || getuid() == 0 ||
        TEMP_FAILURE_RETRY(prctl(KEEPER_CALL, CALL_STARTED, 0, 0, 0)) != KEEPER_AGREES)
        return fail(
            error, EPERM,
            "not in a sandbox, so nothing was run; this way in skips pam_agentsh.so (see agentctl doctor)");

    const int r = read_fd(fd, 16 << 20, &file);
    if (r < 0)
        return fail_with(error, r, SANDBOX_SETTINGS);
    for (char *rest = file.data, *value; (value = strsep(&rest, "\n"));) {
        const char *key = strsep(&value, "=");
        if (value)
            take_line(out, key, value);
    }
    return out->program ? 0 : fail(error, EINVAL, SANDBOX_SETTINGS ": names no program");
}

static bool is_kept(const struct settings *settings, const char *assignment)
{
    AUTO_FREE char *name = must(strndup(assignment, strcspn(assignment, "=")));
    FOR_EACH_IN (pattern, settings->pass.items, settings->pass.count)
        if (fnmatch(*pattern, name, 0) == 0)
            return true;
    return false;
}

void environment_rebuild(const struct settings *settings)
{
    static char *fresh[] = {NULL};
    static char fallback[] = "LANG=C.UTF-8";
    char **const inherited = environ;
    int r;

    environ = fresh;
    r = putenv(fallback);
    for (char **entry = inherited; entry && *entry; entry++)
        if (strchr(*entry, '=') && is_kept(settings, *entry))
            r |= putenv(*entry);
    FOR_EACH_IN (assignment, settings->set.items, settings->set.count)
        r |= starts_with(*assignment, "LD_") ? 0 : putenv(*assignment);

    /* Secrets come through PAM's environment, so that no file in the sandbox holds them. */
    for (char **entry = inherited; entry && *entry; entry++) {
        AUTO_FREE char *name = must(strndup(*entry, strcspn(*entry, "=")));
        if (strings_contain(&settings->secrets, name))
            r |= putenv(*entry);
    }
    must(r ? NULL : environ);
}

void environment_add_loader(const struct settings *settings)
{
    FOR_EACH_IN (assignment, settings->set.items, settings->set.count)
        if (starts_with(*assignment, "LD_") && putenv(*assignment) != 0)
            must(NULL);
}
