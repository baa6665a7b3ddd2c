#include "lib/plan/blueprint/layout.h"

#include "lib/base/cleanup.h"
#include "lib/base/system_paths.h"
#include "lib/plan/blueprint/calls_home.h"
#include "lib/plan/blueprint/facts.h"
#include "lib/plan/blueprint/generated.h"
#include "lib/plan/blueprint/inner_sandbox.h"
#include "lib/plan/blueprint/other_root.h"
#include "lib/plan/blueprint/proxy_settings.h"
#include "lib/plan/blueprint/search_path.h"
#include "lib/plan/blueprint/tool_settings.h"
#include "lib/plan/blueprint/trust_stores.h"
#include "lib/policy/grants.h"
#include "lib/policy/values.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define PRIVATE_DIR RUN_DIR "/private"

static const char *const program_directories[] = {"/usr",   "/bin",   "/sbin",  "/lib",
                                                  "/lib32", "/lib64", "/libx32"};

static void add_file(struct layout *layout, const char *target, char *contents)
{
    layout_add(layout, STEP_FILE, target, NULL, 0)->text = contents;
}

static struct step *add_tmpfs(struct layout *layout, const char *target, uint64_t size, unsigned flags,
                              const struct account *owner)
{
    struct step *step = layout_add(layout, STEP_FILESYSTEM, target, "tmpfs", flags);
    AUTO_FREE char *limit = format_size(size);
    step->text = owner ? text_format("size=%s,mode=700,uid=%u,gid=%u", limit, owner->uid, owner->gid)
                       : text_format("size=%s,mode=%s", limit, flags & READ_ONLY_ONCE_BUILT ? "755" : "1777");
    return step;
}

/* Lends a host path read-only, if it exists. A link into /usr stays a link: some programs read its name. */
static void add_system_path(struct layout *layout, const char *path, unsigned flags, const char *origin)
{
    char link[PATH_MAX] = "";
    struct stat status;

    if (stat(path, &status) < 0 && errno == ENOENT)
        return;
    if (readlink(path, link, sizeof(link) - 1) > 0 && starts_with(link + strspn(link, "./"), "usr/"))
        layout_add(layout, STEP_SYMLINK, path, link, 0)->origin = origin;
    else
        layout_add(layout, STEP_BIND, path, path, flags)->origin = origin;
}

static void add_etc(struct layout *layout, const struct policy *policy, const struct account *account)
{
    add_file(layout, "/etc/passwd", generate_passwd(policy, account));
    add_file(layout, "/etc/group", generate_group(account));
    add_file(layout, "/etc/hosts", generate_hosts(policy));
    add_file(layout, "/etc/hostname", text_copy(SANDBOX_HOSTNAME "\n"));
    add_file(layout, "/etc/nsswitch.conf", text_copy("passwd: files\ngroup: files\nhosts: files dns\n"));
    layout_add(layout, STEP_SYMLINK, "/etc/mtab", "/proc/self/mounts", 0);
    if (policy->network.mode == NETWORK_HOST)
        add_file(layout, "/etc/resolv.conf", copy_of_host_file("/etc/resolv.conf"));
    if (policy->network.mode == NETWORK_ALLOW) {
        add_file(layout, "/etc/resolv.conf", text_copy("nameserver 127.0.0.1\n"));
        if (!policy->filesystem.root)
            add_file(layout, "/etc/ssh/ssh_config", text_copy(network_ssh_config));
    }

    FOR_EACH_IN (name, policy->filesystem.etc.items, policy->filesystem.etc.count) {
        AUTO_FREE char *pattern = text_format("/etc/%s", *name);
        CLEANUP(globfree) glob_t found = {0};
        if (tool_settings_take_over(policy, *name))
            continue;
        if (policy->filesystem.root)
            other_root_lend(policy, pattern, 0, layout);
        else if (glob(pattern, 0, NULL, &found) == 0)
            FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc)
                if (!layout_covers(layout, *path) && !tool_settings_withhold(layout, policy, *name))
                    add_system_path(layout, *path, 0, policy_origin(policy, "filesystem", "etc", *name));
    }
}

static void add_dev(struct layout *layout, const struct policy *policy)
{
    static const struct {
        const char *path;
        unsigned major, minor;
    } nodes[] = {{"/dev/null", 1, 3},   {"/dev/zero", 1, 5},    {"/dev/full", 1, 7},
                 {"/dev/random", 1, 8}, {"/dev/urandom", 1, 9}, {"/dev/tty", 5, 0}};
    static const char *const links[][2] = {
        {"/dev/fd", "/proc/self/fd"},       {"/dev/stdin", "/proc/self/fd/0"},
        {"/dev/stdout", "/proc/self/fd/1"}, {"/dev/stderr", "/proc/self/fd/2"},
        {"/dev/ptmx", "pts/ptmx"},
    };
    struct stat log;

    add_tmpfs(layout, "/dev", 65536, MAY_WRITE | HAS_DEVICES | READ_ONLY_ONCE_BUILT, NULL);
    FOR_EACH (node, nodes)
        layout_add(layout, STEP_DEVICE, node->path, NULL, 0)->device = makedev(node->major, node->minor);
    FOR_EACH (link, links)
        layout_add(layout, STEP_SYMLINK, (*link)[0], (*link)[1], 0);
    /* Where the module shows sudo's terminal. */
    add_file(layout, "/dev/console", text_copy(""));
    layout_add(layout, STEP_FILESYSTEM, "/dev/pts", "devpts", MAY_WRITE | HAS_DEVICES)->text =
        text_format("ptmxmode=666,mode=620,max=64,gid=%d", TTY_GID);
    add_tmpfs(layout, "/dev/shm", policy->limits.tmp, MAY_WRITE | MAY_EXECUTE, NULL);

    /* The login program keeps its syslog; the agent can't reach it. */
    if (stat("/dev/log", &log) == 0 && S_ISSOCK(log.st_mode)) {
        layout_add(layout, STEP_PRIVATE, PRIVATE_DIR, NULL, 0);
        layout_add(layout, STEP_BIND, PRIVATE_DIR "/log", "/dev/log", 0);
        layout_add(layout, STEP_SYMLINK, "/dev/log", PRIVATE_DIR "/log", 0);
    }
}

static void add_proc(struct layout *layout, const struct policy *policy)
{
    /* Landlock would make hidepid hide a shared sandbox's logins from each other. */
    layout_add(layout, STEP_FILESYSTEM, "/proc", "proc", MAY_WRITE)->text =
        text_copy(policy->session.linger ? "" : "hidepid=invisible");
    /* The kernel lets a nested sandbox mount its own /proc only if nothing covers part of this one. */
    if (policy->syscalls.nested)
        return;
    layout_add(layout, STEP_COVER, "/proc/sys", "/proc/sys", 0);
    layout_add(layout, STEP_COVER, "/proc/sysrq-trigger", "/dev/null", HAS_DEVICES);
    layout_add(layout, STEP_COVER, "/proc/keys", "/dev/null", HAS_DEVICES);
    layout_add(layout, STEP_COVER, "/proc/cmdline", "/dev/null", HAS_DEVICES);
}

static void add_workspace(struct layout *layout, const struct policy *policy, const struct account *account)
{
    const unsigned flags = MAY_WRITE | MAY_EXECUTE;
    AUTO_FREE char *home = text_copy(account->home);
    struct error ignored;
    struct step *step;

    if (policy->scratch.type == SCRATCH_DIRECTORY) {
        step = layout_add(layout, STEP_BIND, WORKSPACE, policy->scratch.path, flags);
    } else if (policy->scratch.type == SCRATCH_TMPFS) {
        step = add_tmpfs(layout, WORKSPACE, policy->scratch.size, flags, account);
    } else {
        step = layout_add(layout, STEP_VOLUME, WORKSPACE, NULL, flags);
    }
    step->origin = policy_origin(policy, "scratch", step->kind == STEP_BIND ? "path" : "type", NULL);

    if (normalize_path(home, &ignored) == 0 && !equal(home, "/") && !path_is_system(home) &&
        !path_overlaps_records(home) && !layout_covers(layout, home))
        layout_add(layout, STEP_SYMLINK, home, WORKSPACE, 0);
}

/* Only a volume whose key the client holds can be locked during a login. */
static void add_description(struct layout *layout, const char *target,
                            char *(*describe)(const struct policy *, const struct account *, bool locked),
                            const struct policy *policy, const struct account *account)
{
    struct step *step = layout_add(layout, STEP_FILE, target, NULL, 0);
    step->text = describe(policy, account, false);
    step->locked_text = policy->scratch.key == KEY_CLIENT ? describe(policy, account, true) : NULL;
}

static struct step *add_grant(struct layout *layout, const struct grant *grant, const struct account *account)
{
    const unsigned flags = (grant->noexec ? 0U : MAY_EXECUTE) | (grant->mapped ? MAPPED : 0U) |
                           (grant->has_program ? HAS_PROGRAM : 0U);

    switch (grant->kind) {
    case GRANT_READ:
        return layout_add(layout, STEP_BIND, grant->target, grant->source, flags);
    case GRANT_WRITE:
        return layout_add(layout, STEP_BIND, grant->target, grant->source, flags | MAY_WRITE);
    case GRANT_TMPFS:
        return add_tmpfs(layout, grant->target, grant->size, flags | MAY_WRITE, account);
    }
    abort(); /* the compiler has warned of the missing case, and no login gets a guess */
}

static void add_programs(struct layout *layout, const struct policy *policy)
{
    FOR_EACH (path, program_directories)
        if (policy->filesystem.root)
            other_root_lend(policy, *path, MAY_EXECUTE, layout);
        else
            add_system_path(layout, *path, MAY_EXECUTE, NULL);

    if (policy->filesystem.root) {
        other_root_lend(policy, "/opt", MAY_EXECUTE, layout);
        other_root_add_own_programs(layout);
    } else if (!layout_covers(layout, PREFIX)) {
        add_system_path(layout, PREFIX, MAY_EXECUTE, NULL);
    }
}

void layout_plan(const struct policy *policy, const struct account *account, struct layout *out)
{
    *out = (struct layout){0};
    add_programs(out, policy);
    add_etc(out, policy, account);
    add_dev(out, policy);
    add_proc(out, policy);
    add_tmpfs(out, "/tmp", policy->limits.tmp, MAY_WRITE | MAY_EXECUTE, NULL);
    add_tmpfs(out, "/var/tmp", policy->limits.tmp, MAY_WRITE | MAY_EXECUTE, NULL);
    add_description(out, SANDBOX_SETTINGS, generate_shell_settings, policy, account);
    add_description(out, SANDBOX_INFO, describe_for_people, policy, account);
    add_description(out, SANDBOX_INFO_JSON, describe_as_json, policy, account);
    search_path_keep(out, policy);
    tool_settings_add(out, policy);
    trust_stores_add(out, policy);
    inner_sandboxes_forgo(out, policy);
    calls_home_switch_off(out, policy);
    facts_add(out, policy, account);
    add_workspace(out, policy, account); /* init takes the steps above while the volume opens */
    FOR_EACH_IN (grant, policy->filesystem.grants, policy->filesystem.grant_count)
        add_grant(out, grant, account)->origin = grant->origin;
}

void layout_list_consulted(const struct policy *policy, const struct layout *layout, struct strings *paths)
{
    FOR_EACH (path, program_directories)
        strings_add(paths, *path);
    strings_add(paths, "/dev/log");
    FOR_EACH_IN (path, layout->consulted.items, layout->consulted.count)
        strings_add(paths, *path);
    if (policy->network.mode == NETWORK_HOST) {
        strings_add(paths, "/etc/hosts");
        strings_add(paths, "/etc/resolv.conf");
    }
    /* A pattern is the name of no file, and so stands for its directory. */
    FOR_EACH_IN (name, policy->filesystem.etc.items, policy->filesystem.etc.count)
        strings_addf(paths, "/etc/%s", *name);
    FOR_EACH_IN (step, layout->steps, layout->count)
        if (step->kind == STEP_BIND && !strings_contain(paths, step->source))
            strings_add(paths, step->source);
}
