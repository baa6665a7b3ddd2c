/*
 * Usage: make-with-mode OCTAL_MODE CALL...
 * Makes a file named after each CALL, and gives it the mode by that system call. Prints "CALL: made", or the
 * errno.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FCHMODAT2 452

static long through_tmpfile(const char *name, long mode)
{
    char path[32];
    const long fd = syscall(SYS_openat, AT_FDCWD, ".", O_TMPFILE | O_WRONLY, mode);
    snprintf(path, sizeof(path), "/proc/self/fd/%ld", fd);
    return fd < 0 ? -1 : linkat(AT_FDCWD, path, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

static long attempt(const char *name, long mode)
{
    const int fd = strstr(name, "chmod") ? open(name, O_CREAT | O_WRONLY, 0600) : -1;
    const struct open_how how = {.flags = O_CREAT | O_WRONLY, .mode = (unsigned long)mode};
    const struct {
        const char *name;
        long number, arguments[4];
    } calls[] = {
#ifdef SYS_open
        {"chmod", SYS_chmod, {(long)name, mode}},
        {"creat", SYS_creat, {(long)name, mode}},
        {"mknod", SYS_mknod, {(long)name, S_IFREG | mode}},
        {"open", SYS_open, {(long)name, O_CREAT | O_WRONLY, mode}},
#endif
        {"fchmod", SYS_fchmod, {fd, mode}},
        {"fchmodat", SYS_fchmodat, {AT_FDCWD, (long)name, mode}},
        {"fchmodat2", FCHMODAT2, {AT_FDCWD, (long)name, mode}},
        {"mknodat", SYS_mknodat, {AT_FDCWD, (long)name, S_IFREG | mode}},
        {"openat", SYS_openat, {AT_FDCWD, (long)name, O_CREAT | O_WRONLY, mode}},
        {"openat2", SYS_openat2, {AT_FDCWD, (long)name, (long)&how, sizeof(how)}},
    };

    for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
        const long *argument = calls[i].arguments;
        if (strcmp(calls[i].name, name) == 0)
            return syscall(calls[i].number, argument[0], argument[1], argument[2], argument[3]);
    }
    errno = EINVAL;
    return strcmp(name, "tmpfile") == 0 ? through_tmpfile(name, mode) : -1;
}

int main(int argc, char **argv)
{
    umask(0);
    for (int i = 2; i < argc; i++)
        printf("%s: %s\n", argv[i],
               attempt(argv[i], strtol(argv[1], NULL, 8)) < 0 ? strerrorname_np(errno) : "made");
    return 0;
}
