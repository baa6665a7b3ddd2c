#include "planner/environment.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "planner/generated.h"
#include "policy/checks.h"

struct packer {
    char *out;
    size_t size;
};

static int pack(struct packer *packer, const char *start, size_t start_length, const char *rest,
                struct error *error)
{
    /* Room remains for the empty string at the end, and for the NULs that the module keeps after it. */
    if (start_length + strlen(rest) + 4 > GRANT_ENVIRONMENT_MAX - packer->size)
        return fail(error, E2BIG, "[environment] comes to more than the limit of %d bytes",
                    GRANT_ENVIRONMENT_MAX);
    packer->size =
        (size_t)(stpcpy(mempcpy(packer->out + packer->size, start, start_length), rest) + 1 - packer->out);
    return 0;
}

static int pack_secret(struct packer *packer, const char *secret, struct error *error)
{
    CLEANUP(bytes_free) struct bytes value = {0};
    const char *path = strchr(secret, '=') + 1;

    const int r = read_trusted(path, ROOT_READS, SECRET_MAX, &value, error);
    if (r < 0)
        return r;
    if (strlen(value.data) != value.size)
        return fail(error, EILSEQ, "%s: holds a NUL byte, which no variable can; encode it as text", path);
    /* Editors and echo end a file with a line break that isn't part of the secret. */
    for (size_t end = value.size; end && strchr("\r\n", value.data[end - 1]);)
        value.data[--end] = '\0';
    return pack(packer, secret, (size_t)(path - secret), value.data, error);
}

int environment_pack(const struct plan *plan, const struct account *account, char out[GRANT_ENVIRONMENT_MAX],
                     struct error *error)
{
    CLEANUP(strings_free) struct strings entries = {0};
    struct packer packer = {out};
    int r = 0;

    FOR_EACH_IN (pattern, plan->environment.pass.items, plan->environment.pass.count)
        strings_add(&entries, *pattern);
    session_variables(plan, account, &entries);

    /* The login program is still root, so what chooses code is left for agentsh to set. */
    for (size_t i = 0; i < entries.count && r == 0; i++)
        if (!variable_loads_code(entries.items[i]))
            r = pack(&packer, "", 0, entries.items[i], error);
    FOR_EACH_IN (secret, plan->environment.secret.items, plan->environment.secret.count)
        if (r == 0 && (r = pack_secret(&packer, *secret, error)) < 0)
            error_set(error, 0, "%s: secret: %s", plan_origin(plan, "environment", "secret", *secret),
                      error->text);

    if (r < 0) {
        explicit_bzero(out, packer.size);
        return r;
    }
    out[packer.size++] = '\0';
    return (int)packer.size;
}
