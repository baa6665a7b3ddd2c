/* Prints one line for each protection, as it finds it, and then its mounts. */
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#define MORE_THAN_ALLOWED 40

static void say(const char *protection, bool holds)
{
    printf("%s: %s\n", protection, holds ? "holds" : "BROKEN");
}

static bool file_has(const char *path, const char *text)
{
    char contents[8192] = "";
    const int fd = open(path, O_RDONLY);
    const bool found = read(fd, contents, sizeof(contents) - 1) > 0 && strstr(contents, text);
    close(fd);
    return found;
}

static bool has_own_namespace(const char *kind)
{
    char path[64], name[64] = "";
    snprintf(path, sizeof(path), "/proc/self/ns/%s", kind);
    return readlink(path, name, sizeof(name) - 1) > 0 && !file_has("/usr/local/share/host-namespaces", name);
}

static bool forks_are_limited(void)
{
    pid_t children[MORE_THAN_ALLOWED];
    int count = 0;

    while (count < MORE_THAN_ALLOWED && (children[count] = fork()) > 0)
        count++;
    if (count < MORE_THAN_ALLOWED && children[count] == 0)
        _exit(0); /* a zombie still counts */
    for (int i = 0; i < count; i++)
        waitpid(children[i], NULL, 0);
    return count < MORE_THAN_ALLOWED;
}

int main(int argc, char **argv)
{
    static const char *const namespaces[] = {"cgroup", "ipc", "mnt", "net", "pid", "uts"};
    bool only_stdio = true;

    puts("ran");
    for (int fd = 3; fd < 64; fd++)
        only_stdio &= fcntl(fd, F_GETFD) < 0;
    say("inherited fds", only_stdio);
    for (size_t i = 0; i < sizeof(namespaces) / sizeof(*namespaces); i++)
        say(namespaces[i], has_own_namespace(namespaces[i]));
    say("root", access("/srv/secret", F_OK) < 0);
    say("environment", !getenv("CALLER_SECRET"));
    say("capabilities", file_has("/proc/self/status", "CapBnd:\t0000000000000000"));
    say("no_new_privs", prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1);
    say("filter", unshare(CLONE_NEWUSER) < 0 && (errno == EPERM || errno == ENOSYS));
    /* Landlock answers EACCES before the missing capability can give EPERM. */
    say("landlock", mknod("/tmp/device", S_IFBLK | 0600, makedev(7, 0)) < 0 && errno == EACCES);
    fflush(stdout);
    if (argc < 2 || strcmp(argv[1], "--no-forks") != 0)
        say("process limit", forks_are_limited());

    FILE *mounts = setmntent("/proc/self/mounts", "r");
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        printf("mount %s %s\n", mount->mnt_dir, mount->mnt_opts);
    puts("end");
    return 0;
}
