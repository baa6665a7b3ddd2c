#include "storage/places.h"

#include "base/cleanup.h"
#include "base/paths.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdarg.h>

#define IMAGE_SUFFIX ".luks"

PRINTF_LIKE(1, 2) static struct path path_format(const char *format, ...)
{
    struct path path;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path.text, sizeof(path.text), format, arguments);
    va_end(arguments);
    return path;
}

struct path image_path(const char *account)
{
    return path_format(IMAGES_DIR "/%s" IMAGE_SUFFIX, account);
}

struct path draft_path(const char *account)
{
    return path_format(IMAGES_DIR "/%s.draft", account);
}

struct path marker_path(const char *account)
{
    return path_format(IMAGES_DIR "/%s.new", account);
}

struct path receipt_path(const char *account)
{
    return path_format(ACCOUNTS_DIR "/%s.volume", account);
}

struct path snapshots_path(const char *account)
{
    return path_format(IMAGES_DIR "/%s.snapshots", account);
}

struct path snapshot_path(const char *account, const char *name)
{
    return path_format("%s/%s" IMAGE_SUFFIX, snapshots_path(account).text, name);
}

struct path key_path(const char *account)
{
    return path_format(KEYS_DIR "/%s.key", account);
}

struct path key_draft_path(const char *account)
{
    return path_format(KEYS_DIR "/%s.draft", account);
}

struct path fd_path(int fd)
{
    return path_format("/proc/self/fd/%d", fd);
}

int snapshot_names(const char *account, struct strings *out, struct error *error)
{
    CLEANUP(globfree) glob_t found = {0};

    const int r = glob(snapshot_path(account, "*").text, 0, NULL, &found);
    if (r != 0 && r != GLOB_NOMATCH)
        return fail(error, EIO, "can't list %s", snapshots_path(account).text);
    FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc) {
        const char *name = strrchr(*path, '/') + 1;
        strings_addf(out, "%.*s", (int)(strlen(name) - strlen(IMAGE_SUFFIX)), name);
    }
    return 0;
}

int rename_durably(int fd, const char *from, const char *to, unsigned flags)
{
    AUTO_FREE char *copy = text_copy(to);
    AUTO_CLOSE int directory = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (directory < 0 || fsync(fd) < 0 || renameat2(AT_FDCWD, from, AT_FDCWD, to, flags) < 0 ||
        fsync(directory) < 0)
        return negative_errno();
    return 0;
}

int remove_if_present(const char *path, struct error *error)
{
    return remove(path) < 0 && errno != ENOENT ? fail_errno(error, "can't delete %s", path) : 0;
}
