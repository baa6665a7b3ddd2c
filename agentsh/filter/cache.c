/* The files around a filter: the profile that it comes from, and the cache that saves compiling it again. */
#include "base/cleanup.h"
#include "filter/filter.h"

#include <fcntl.h>
#include <seccomp.h>
#include <stddef.h>

int profile_read(const struct plan *plan, struct bytes *out, struct error *error)
{
    if (equal(plan->syscalls.profile, "default"))
        return 0;
    const int r = read_trusted(plan->syscalls.profile, ROOT_WRITES, PROFILE_FILE_MAX, out, error);
    return r < 0 ? fail(error, -r, "%s: profile: %s", plan_origin(plan, "syscalls", "profile", NULL),
                        error->text)
                 : 0;
}

static size_t used_size(const struct filter *filter)
{
    return offsetof(struct filter, code) + filter->length * sizeof(filter->code[0]);
}

/* The file holds the whole key, not a hash of it, and then the filter. */
static bool cache_read(const char *path, const char *key, struct filter *out)
{
    CLEANUP(bytes_free) struct bytes file = {0};
    const size_t key_size = strlen(key) + 1;

    if (read_file_at(AT_FDCWD, path, key_size + sizeof(*out), &file) < 0 ||
        file.size <= key_size + offsetof(struct filter, code) || !equal(file.data, key))
        return false;
    memcpy(out, file.data + key_size, file.size - key_size);
    return used_size(out) == file.size - key_size;
}

int filter_compile_cached(const char *path, const char *key, const struct plan *plan,
                          const struct bytes *profile, struct filter *out, struct error *error)
{
    const struct scmp_version *library = seccomp_version();
    struct stat compiler;
    if (stat("/proc/self/exe", &compiler) < 0)
        return fail_errno(error, "/proc/self/exe");

    /* The kernel's version matters too, but the cache is in /run and doesn't outlive a boot. */
    AUTO_FREE char *whole_key =
        text_format("%ju %jd.%ld %u.%u.%u\n%s", (uintmax_t)compiler.st_ino, (intmax_t)compiler.st_ctim.tv_sec,
                    compiler.st_ctim.tv_nsec, library->major, library->minor, library->micro, key);
    if (cache_read(path, whole_key, out))
        return 0;

    const int r = filter_compile(plan, profile, out, error);
    if (r < 0)
        return r;

    /* A failed or partial write only costs the next login a compilation. */
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0 && write_all(fd, whole_key, strlen(whole_key) + 1) == 0)
        write_all(fd, out, used_size(out));
    return 0;
}
