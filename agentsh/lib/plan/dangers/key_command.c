#include "lib/plan/dangers/key_command.h"

#include "lib/base/cleanup.h"
#include "lib/base/commands.h"
#include "lib/base/words.h"
#include "lib/plan/dangers/named_words.h"
#include "lib/policy/services.h"

#include <fcntl.h>

#define FIRST_LINE_MAX 256 /* what the kernel reads of a #! line */
#define CURE "keep all that the key command runs or reads where only root can write, as in /usr/local/sbin"

/* Not access(), which leaves the reader's capability aside. */
static bool exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0;
}

/* Anyone may make a missing entry of a sticky directory, which open_trusted() accepts for root's entries. */
static bool others_may_make(const char *path)
{
    AUTO_FREE char *above = text_copy(path);
    struct stat status;

    for (char *slash; (slash = strrchr(above, '/'));) {
        *slash = '\0';
        if (stat(*above ? above : "/", &status) == 0)
            return status.st_mode & (S_IWGRP | S_IWOTH);
    }
    return false;
}

/* Such as /dev/null, /dev/stdin and a TPM, which are not to be opened idly. */
static bool is_nobodys(const char *path)
{
    return (path_within(path, "/dev") && !path_within(path, "/dev/shm")) || path_within(path, "/proc");
}

/* Whether someone other than root decides what is there. If not, adds a script's #! line to `words`. */
static bool is_untrusted(const char *path, struct strings *words)
{
    char line[FIRST_LINE_MAX + 1] = "";
    struct stat status = {0};
    struct error ignored;

    /* A directory is named for what it holds. */
    const bool is_directory = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    AUTO_FREE char *file = text_format("%s%s", path, is_directory ? "/any entry" : "");
    AUTO_CLOSE int fd = open_trusted(file, ROOT_WRITES, &ignored);
    if (fd == -ENOENT || fd == -ENOLINK)
        return others_may_make(file);
    if (fd < 0)
        return fd == -EPERM;

    if (read(fd, line, FIRST_LINE_MAX) > 0 && starts_with(line, "#!")) {
        line[strcspn(line, "\n")] = '\0';
        named_words(line + 2, words);
    }
    return false;
}

/* The file that a word may stand for, or NULL. The command runs in /, with the system's PATH. */
static char *path_of_word(const char *word)
{
    struct stat status;

    if (word[0] == '/')
        return text_copy(word);
    if (!strchr(word, '/'))
        return command_locate(AT_FDCWD, word, &status);
    AUTO_FREE char *path = text_format("/%s", word);
    return exists(path) ? TAKE_POINTER(path) : NULL;
}

static void list_named(const char *command, struct strings *named)
{
    CLEANUP(strings_free) struct strings words = {0};
    struct error ignored; /* the policy has passed this */

    if (words_split(command, &words, &ignored) < 0)
        return;
    FOR_EACH_IN (word, words.items, words.count)
        if (**word == '/' && exists(*word))
            strings_add(named, *word);
        else
            named_words(*word, named);
}

static void examine(const char *command, const char *user, const char *origin, struct dangers *out,
                    struct strings *consulted)
{
    CLEANUP(strings_free) struct strings named = {0};
    CLEANUP(strings_free) struct strings seen = {0};

    if (!dangers_want(out, DANGER_KEY_COMMAND))
        return;
    list_named(command, &named);

    /* The list grows by the interpreter of each script on it. */
    for (size_t i = 0; i < named.count; i++) {
        AUTO_FREE char *path = path_of_word(named.items[i]);
        if (!path || strings_contain(&seen, path) || is_nobodys(path))
            continue;
        strings_add(&seen, path);
        if (!is_untrusted(path, &named))
            strings_add(consulted, path);
        else if (i > 0) /* nothing makes the program itself acceptable, and its refusal says so */
            dangers_add(
                out, DANGER_KEY_COMMAND, CURE,
                "%s: %s runs the key command, which uses %s, and a user other than root can change that",
                origin, user, path);
    }
}

static void examine_volumes(const struct policy *policy, struct dangers *out, struct strings *consulted)
{
    if (policy->scratch.type == SCRATCH_LUKS && policy->scratch.key == KEY_COMMAND)
        examine(policy->scratch.command, "root", policy_origin(policy, "scratch", "command", NULL), out,
                consulted);
}

void find_key_command_dangers(const struct policy *policy, struct dangers *out, struct strings *consulted)
{
    examine_volumes(policy, out, consulted);
    FOR_EACH_IN (service, policy->services, policy->service_count)
        if (service->command && service_is_on(policy, service))
            examine(service->command, service->user, service_origin(policy, service, "command", NULL), out,
                    consulted);
}

int key_command_vet(const struct policy *policy, struct error *error)
{
    CLEANUP(dangers_free) struct dangers dangers = {danger_bits(&policy->policy.accept)};
    CLEANUP(strings_free) struct strings consulted = {0};

    examine_volumes(policy, &dangers, &consulted);
    return dangers_refuse(&dangers, error);
}
