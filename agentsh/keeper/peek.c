/* What /proc says of a process. */
#include "base/commands.h"
#include "keeper/keeper.h"

#include <fcntl.h>
#include <limits.h>

static char *proc_path(pid_t pid, const char *file)
{
    return text_format("/proc/%d/%s", pid, file);
}

int peek_executable(pid_t pid, struct executable *out)
{
    AUTO_FREE char *path = proc_path(pid, "exe");
    struct statx status;

    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &status) < 0)
        return negative_errno();
    if (!(status.stx_mask & STATX_MNT_ID))
        return -(errno = ENOTSUP);

    /* Field 28, counted from the end of the name, which may hold anything. */
    AUTO_FREE char *stat_path = proc_path(pid, "stat");
    CLEANUP(bytes_free) struct bytes line = {0};
    const char *field = read_file_at(AT_FDCWD, stat_path, 4096, &line) == 0 ? strrchr(line.data, ')') : NULL;
    for (int number = 2; field && number < 28; number++)
        field = strchr(field + 1, ' ');
    const uint64_t stack = field ? strtoull(field, NULL, 10) : 0;
    if (!stack)
        return -(errno = ESRCH); /* it is exiting */
    *out = (struct executable){status.stx_mnt_id, status.stx_ino, stack};
    return 0;
}

bool peek_runs(pid_t pid, int root, const char *program)
{
    AUTO_FREE char *exe = proc_path(pid, "exe");
    struct stat wanted, loaded;
    AUTO_FREE char *path = command_locate(root, program, &wanted);
    return path && stat(exe, &loaded) == 0 && same_inode(&wanted, &loaded);
}

int peek_status(pid_t pid, const char *label, int column, int base, uint64_t *out)
{
    CLEANUP(bytes_free) struct bytes status = {0};
    AUTO_FREE char *path = proc_path(pid, "status");
    /* The kernel escapes a newline in the process's name. */
    AUTO_FREE char *start = text_format("\n%s:", label);

    const int r = read_file_at(AT_FDCWD, path, 1 << 20, &status);
    char *field = r < 0 ? NULL : strstr(status.data, start);
    if (!field)
        return r < 0 ? r : -ENODATA;
    field += strlen(start);
    do
        *out = strtoull(field, &field, base);
    while (column--);
    return 0;
}

bool peek_is_root(pid_t pid)
{
    uint64_t effective = 1;
    return peek_status(pid, "Uid", 1, 10, &effective) == 0 && effective == 0;
}

int peek_strings(pid_t pid, const char *file, size_t limit, struct strings *out)
{
    AUTO_FREE char *path = proc_path(pid, file);
    AUTO_FREE char *text = must(malloc(limit + 1));
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    const ssize_t size = fd < 0 ? -1 : read(fd, text, limit);
    if (size < 0)
        return negative_errno();
    text[size] = '\0';
    for (const char *item = text; item < text + size; item += strlen(item) + 1)
        strings_add(out, item);
    return (size_t)size == limit ? -EFBIG : 0;
}

char *peek_program_path(pid_t pid)
{
    AUTO_FREE char *path = proc_path(pid, "exe");
    char target[PATH_MAX] = "";
    return text_copy(readlink(path, target, sizeof(target) - 1) < 0 ? "?" : target);
}
