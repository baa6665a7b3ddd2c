#include "blueprint/load.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <fcntl.h>

enum {
    DEFAULTS,
    SITE,
    ACCOUNT,
    FILE_COUNT
};

static int read_draft(const char *path, struct bytes *out, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    const int r = fd < 0 ? negative_errno() : read_fd(fd, POLICY_FILE_MAX, out);
    if (r == -EFBIG)
        return fail(error, EFBIG, "%s: larger than the limit of %d bytes", path, POLICY_FILE_MAX);
    return r < 0 ? fail_with(error, r, "%s", path) : 0;
}

int policy_load_file(const char *account, const char *path, struct plan *plan, struct error *error)
{
    AUTO_FREE char *own = text_format(ACCOUNTS_DIR "/%s.conf", account);
    const char *const names[FILE_COUNT] = {DEFAULT_POLICY, SITE_POLICY, path ?: own};
    struct bytes contents[FILE_COUNT] = {{0}};
    struct policy_text texts[FILE_COUNT];
    int r = 0;

    *plan = (struct plan){0};
    for (size_t i = 0; i < FILE_COUNT && r == 0; i++) {
        if (i == ACCOUNT && path)
            r = read_draft(path, &contents[i], error);
        else if ((r = read_trusted(names[i], ROOT_WRITES, POLICY_FILE_MAX, &contents[i], error)) == -ENOENT &&
                 i != DEFAULTS)
            r = 0;
        texts[i] = (struct policy_text){names[i], contents[i].data, contents[i].size};
    }
    if (r == 0)
        r = plan_build(texts, FILE_COUNT, account, plan, error);
    FOR_EACH (content, contents)
        bytes_free(content);
    return r;
}

int policy_load(const char *account, struct plan *plan, struct error *error)
{
    return policy_load_file(account, NULL, plan, error);
}
