/*
 * For /etc/ld.so.preload: makes one allocation fail. /run/fail-allocation is a struct control, with
 * fail-syscall's roles, and is shared by all processes, which count in it. The keeper has no environment to
 * carry that.
 */
#include <errno.h>
#include <linux/fcntl.h>
#include <security/pam_modules.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static struct control {
    char role[16];
    long wanted, seen;
} * control;
static bool in_module;

__attribute__((constructor)) static void map_control(void)
{
    const int fd = (int)syscall(SYS_openat, AT_FDCWD, "/run/fail-allocation", O_RDWR);
    void *mapped = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    control = mapped == MAP_FAILED ? NULL : mapped;
    close(fd);
}

static bool has_role(void)
{
    char name[16] = "";
    /* No system call for the module's role: sshd's own sandbox would kill it for that. */
    if (strcmp(control->role, "module") == 0)
        return in_module;
    return prctl(PR_GET_NAME, name) == 0 && strstr(name, control->role);
}

static bool fails(void)
{
    if (!control || !has_role() || __atomic_add_fetch(&control->seen, 1, __ATOMIC_SEQ_CST) != control->wanted)
        return false;
    errno = ENOMEM;
    return true;
}

/* As a PAM module, it marks where the module's role begins and ends, for fail-syscall too. */
EXPORTED int pam_sm_open_session(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
    (void)pamh, (void)flags;
    in_module = argc == 1 && strcmp(argv[0], "/begin-faults") == 0;
    syscall(SYS_openat, AT_FDCWD, argv[0], O_RDONLY);
    return PAM_IGNORE;
}

EXPORTED void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : __libc_calloc(nmemb, size);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : __libc_realloc(ptr, size);
}
