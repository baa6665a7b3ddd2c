#include "lib/plan/blueprint/tool_settings.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/plan/blueprint/offer.h"
#include "lib/plan/blueprint/other_root.h"
#include "lib/plan/blueprint/redact.h"
#include "lib/policy/keys.h"
#include "lib/secrets/secret_signs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <sys/xattr.h>

#define FILE_SIZE_MAX (256 << 10)
#define ENTRIES_MAX 600

/* Below /etc. A directory comes with all that is in it. agentsh.conf(5) lists these. */
static const char *const places[] = {
    /* Coding agents */
    "claude-code", "codex", "gemini-cli",
    /* Version control */
    "gitconfig", "gitconfig.d", "gitattributes", "gitignore", "mercurial", "subversion", "tigrc",
    /* Languages, and their packages */
    "pip.conf", "xdg/pip", "uv", "conda", "npmrc", "gemrc", "php/*/cli", "php/*/mods-available", "php.ini",
    "php.d", "perl", "R", "maven", "ghc", "ocamlfind.conf", "ocamlfind.conf.d", "erlang", "luarocks",
    /* Building and debugging */
    "ld.so.conf", "ld.so.conf.d", "dpkg/origins", "dpkg/dpkg.cfg*", "dpkg/buildflags.conf", "dpkg/shlibs.*",
    "ccache.conf", "bazel.bazelrc", "gdb", "gprofng.rc", "ansible/ansible.cfg",
    /* Shells and editors */
    "shells", "zsh", "vim", "vimrc", "nanorc", "emacs", "tmux.conf", "screenrc", "bash_completion",
    /* Documents and pictures */
    "texmf/web2c", "ImageMagick-*", "ghostscript", "papersize", "xml", "matplotlibrc", "magic", "magic.mime",
    "mailcap", "chromium/policies",
    /* Clients, and what the C library reads */
    "wgetrc", "postgresql-common/user_clusters", "odbcinst.ini", "gai.conf", "host.conf", "networks", "rpc",
    "locale.alias", "lsb-release", "crypto-policies/back-ends"};

/* The first that matches a file's path. */
static const struct {
    const char *pattern;
    enum settings_format format;
} formats[] = {
    {"*.json", FORMAT_JSON},
    {"/etc/maven/settings.xml", FORMAT_MAVEN},
    {"*.ini", FORMAT_ENTRIES},
    {"*.toml", FORMAT_ENTRIES},
    {"*.cfg", FORMAT_ENTRIES},
    {"*/pip.conf", FORMAT_ENTRIES},
    {"*condarc", FORMAT_ENTRIES},
    {"/etc/gitconfig*", FORMAT_ENTRIES},
    {"/etc/npmrc", FORMAT_ENTRIES},
    {"/etc/gemrc", FORMAT_ENTRIES},
    {"/etc/wgetrc", FORMAT_ENTRIES},
    {"/etc/mercurial/*", FORMAT_ENTRIES},
    {"/etc/R/Renviron*", FORMAT_ENTRIES},
    {"/etc/subversion/*", FORMAT_ENTRIES},
};

struct lender {
    struct layout *layout;
    const struct policy *policy;
    size_t entries;
};

static enum settings_format format_of(const char *path)
{
    FOR_EACH (row, formats)
        if (fnmatch(row->pattern, path, 0) == 0)
            return row->format;
    return FORMAT_OTHER;
}

static void withhold(const struct lender *lender, const char *path, const char *why)
{
    strings_addf(&lender->layout->withheld, "%s is withheld, as %s", path, why);
}

/* This process can read any file, so it asks what the account could. Returns why not, or NULL. */
static const char *why_not_public(const char *path, const struct stat *file)
{
    const mode_t everyone =
        S_ISDIR(file->st_mode) ? S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH : S_IRGRP | S_IROTH;

    if ((file->st_mode & everyone) != everyone || lgetxattr(path, "system.posix_acl_access", NULL, 0) >= 0)
        return "not every account may read it";
    if (file->st_uid != 0 || (file->st_mode & S_IWOTH) || ((file->st_mode & S_IWGRP) && file->st_gid != 0))
        return "others than root can change it";
    return NULL;
}

/* For the directories on the way to `real`, a path without links. */
static const char *why_way_not_public(const char *real)
{
    AUTO_FREE char *rest = text_copy(real);
    const char *why = NULL;
    struct stat status;

    for (char *slash; !why && (slash = strrchr(rest, '/')) != rest;) {
        *slash = '\0';
        why = lstat(rest, &status) < 0 ? "it has just changed" : why_not_public(rest, &status);
    }
    return why;
}

static void copy_file(const struct lender *lender, const char *path, const char *real)
{
    CLEANUP(bytes_free) struct bytes file = {0};
    CLEANUP(strings_free) struct strings notes = {0};

    const int r = read_file_at(AT_FDCWD, real, FILE_SIZE_MAX, &file);
    if (r < 0 || strlen(file.data) != file.size) {
        withhold(lender, path,
                 r == -EFBIG ? "it is larger than 256K"
                 : r < 0     ? "it can't be read"
                             : "it isn't plain text, and can't be searched for secrets");
        return;
    }

    char *text = redact(file.data, format_of(path), lender->policy->network.mode == NETWORK_HOST, &notes);
    if (text)
        layout_add(lender->layout, STEP_FILE, path, lender->policy->filesystem.root ? real : path, 0)->text =
            text;
    FOR_EACH_IN (note, notes.items, notes.count)
        strings_addf(&lender->layout->withheld, "%s%s", path, *note);
}

/* Whether a link to `real` leads inside to what it leads to here. */
static bool is_lent(const struct lender *lender, const char *real)
{
    FOR_EACH_IN (step, lender->layout->steps, lender->layout->count)
        if (path_within(real, step->target) && step->kind == STEP_BIND && equal(step->source, step->target))
            return true;
    FOR_EACH (place, places)
        if (starts_with(real, "/etc/") &&
            fnmatch(*place, real + strlen("/etc/"), FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

static void lend(struct lender *lender, const char *path, const char *real);

static void lend_directory(struct lender *lender, const char *path, const char *real)
{
    struct dirent **names = NULL;
    const int count = scandir(real, &names, NULL, alphasort);

    if (count < 0)
        withhold(lender, path, "it can't be read");
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = names[i];
        AUTO_FREE char *below = text_format("%s/%s", path, entry->d_name);
        AUTO_FREE char *real_below = text_format("%s/%s", real, entry->d_name);
        if (!equal(entry->d_name, ".") && !equal(entry->d_name, "..") && !equal(entry->d_name, ".git"))
            lend(lender, below, real_below);
    }
    free(names);
}

/* Lends what `way` leads to, which may be through links. */
static void follow(struct lender *lender, const char *path, const char *way)
{
    AUTO_FREE char *real = realpath(way, NULL);

    if (real && !equal(real, path) && is_lent(lender, real)) {
        layout_offer(lender->layout, lender->policy, STEP_SYMLINK, path, real, 0);
        return;
    }
    if (!real || !equal(real, path))
        strings_add(&lender->layout->consulted, path);
    if (!real)
        return;

    const char *why = path_within(real, "/etc") || path_within(real, "/opt")
                          ? why_way_not_public(real)
                          : "it is a link out of /etc and /opt";
    if (why)
        withhold(lender, path, why);
    else
        lend(lender, path, real);
}

/* Most links name their target in full, and that saves resolving them. */
static void lend_link(struct lender *lender, const char *path, const char *link)
{
    char target[PATH_MAX] = "";

    if (readlink(link, target, sizeof(target) - 1) <= 0)
        return;
    /* An image's links mean something only inside. */
    if (lender->policy->filesystem.root ||
        (*target == '/' && !strstr(target, "/.") && is_lent(lender, target)))
        layout_add(lender->layout, STEP_SYMLINK, path, target, 0);
    else
        follow(lender, path, link);
}

/* Only the last name of `real` may be a link, and every account may enter the directories above it. */
static void lend(struct lender *lender, const char *path, const char *real)
{
    struct stat status;

    if (lstat(real, &status) < 0 ||
        layout_is_taken(lender->layout, lender->policy, path, S_ISDIR(status.st_mode)))
        return;
    if (++lender->entries > ENTRIES_MAX) {
        if (lender->entries == ENTRIES_MAX + 1)
            withhold(lender, path, "is all that follows it: the settings come to more than 600 files");
        return;
    }

    if (S_ISLNK(status.st_mode)) {
        lend_link(lender, path, real);
        return;
    }

    const char *why = why_not_public(real, &status);
    *APPEND(lender->layout->seen, lender->layout->seen_count) = (struct seen_file){text_copy(real), status};
    if (why)
        withhold(lender, path, why);
    else if (S_ISDIR(status.st_mode))
        lend_directory(lender, path, real);
    else if (S_ISREG(status.st_mode))
        copy_file(lender, path, real);
}

static bool has_shipped_list(const struct policy *policy)
{
    FOR_EACH_IN (setting, policy->settings, policy->setting_count)
        if (setting->is_default && equal(setting->key->name, "etc"))
            return true;
    return false;
}

bool tool_settings_take_over(const struct policy *policy, const char *name)
{
    return equal(name, "maven") && policy_setting(policy, "filesystem", "etc", name)->is_default;
}

bool tool_settings_withhold(struct layout *layout, const struct policy *policy, const char *name)
{
    CLEANUP(bytes_free) struct bytes script = {0};

    if (!name_matches("profile bash.bashrc", name) ||
        !policy_setting(policy, "filesystem", "etc", name)->is_default)
        return false;
    AUTO_FREE char *path = text_format("/etc/%s", name);
    if (read_file_at(AT_FDCWD, path, FILE_SIZE_MAX, &script) < 0) {
        strings_addf(&layout->withheld, "%s is withheld, as it can't be searched for secrets", path);
        return true;
    }

    size_t number = 1;
    for (char *rest = script.data, *line; (line = strsep(&rest, "\n")); number++) {
        /* A prompt looks like user:password@host. */
        if (name_matches("*PS[1-4]=* *PROMPT_COMMAND=*", line))
            continue;
        const bool is_comment = line[strspn(line, " \t")] == '#';
        if (is_comment ? shows_token(line) : shows_secret(line)) {
            strings_addf(&layout->withheld, "%s:%zu: the whole file is withheld, as it may hold a secret",
                         path, number);
            return true;
        }
    }
    return false;
}

static void lend_from_image(struct lender *lender)
{
    AUTO_FREE char *top = other_root_top(lender->policy);

    FOR_EACH (place, places) {
        AUTO_FREE char *pattern = text_format("%s/etc/%s", top, *place);
        CLEANUP(globfree) glob_t found = {0};
        if (glob(pattern, 0, NULL, &found) != 0)
            continue;
        FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc) {
            AUTO_FREE char *above = must(strndup(*path, (size_t)(strrchr(*path, '/') - *path)));
            AUTO_FREE char *real_above = realpath(above, NULL);
            struct error ignored;
            if (real_above && equal(real_above, above) && require_roots_directory(above, &ignored) == 0)
                lend(lender, *path + strlen(top), *path);
            else
                withhold(lender, *path, "a link, or a directory that isn't root's, leads to it");
        }
    }
}

/* Each directory in which something that fits `pattern` could appear. */
static void consult_places_of(struct layout *layout, const char *pattern)
{
    const char *last = strrchr(pattern, '/');
    AUTO_FREE char *above = must(strndup(pattern, (size_t)(last - pattern)));
    CLEANUP(globfree) glob_t found = {0};

    strings_add(&layout->consulted, pattern);
    if (strchr(above, '*') && glob(above, 0, NULL, &found) == 0)
        FOR_EACH_IN (directory, found.gl_pathv, found.gl_pathc)
            strings_addf(&layout->consulted, "%s%s", *directory, last);
}

void tool_settings_add(struct layout *layout, const struct policy *policy)
{
    struct lender lender = {layout, policy};

    if (!has_shipped_list(policy))
        return;
    if (policy->filesystem.root) {
        lend_from_image(&lender);
        return;
    }
    /* A pattern is the name of no file, and so stands for its directory. */
    strings_add(&layout->consulted, "/etc/*");
    FOR_EACH (place, places) {
        AUTO_FREE char *pattern = text_format("/etc/%s", *place);
        CLEANUP(globfree) glob_t found = {0};
        const bool is_deep = strchr(*place, '/');
        if (is_deep)
            consult_places_of(layout, pattern);
        if (glob(pattern, 0, NULL, &found) != 0)
            continue;
        FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc) {
            if (!is_deep)
                lend(&lender, *path, *path);
            else if (!layout_is_taken(layout, policy, *path, true))
                follow(&lender, *path, *path);
        }
    }
}
