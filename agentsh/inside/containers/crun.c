#include "inside/containers/crun.h"

#include "inside/containers/health.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/network/trust_places.h"

#include <fcntl.h>
#include <libgen.h>

#define CONFIG_MAX (16 << 20)
/*
 * A mount point in /dev leaves nothing in a built image. The image's own bundle stays uncovered, since
 * installing ca-certificates replaces that file.
 */
#define TRUST "/dev/agentsh"

static const char *const trust_files[] = {SANDBOX_AUTHORITY, SANDBOX_BUNDLE, SANDBOX_JAVA_STORE,
                                          CONTAINER_SETTINGS "/apt.conf", CONTAINER_SETTINGS "/wgetrc"};

static void offer_variable(json_t *variables, const char *name, const char *value)
{
    AUTO_FREE char *start = text_format("%s=", name);
    AUTO_FREE char *whole = text_format("%s=%s", name, value);

    FOR_EACH_ITEM (variable, variables)
        if (starts_with(item_text(variable), start))
            return;
    json_push(variables, json_text(whole));
}

static void add_variables(json_t *process)
{
    json_t *variables = json_member(process, "env", JSON_ARRAY);

    if (!variables)
        variables = json_put(process, "env", json_array());
    FOR_EACH (name, bundle_variables)
        offer_variable(variables, *name, TRUST "/ca-bundle.crt");
    offer_variable(variables, "NODE_EXTRA_CA_CERTS", TRUST "/ca.crt");
    offer_variable(variables, "APT_CONFIG", TRUST "/apt.conf");
    offer_variable(variables, "WGETRC", TRUST "/wgetrc");
}

/* Not with -v /dev:/dev, as the sandbox's is read-only. */
static bool has_own_dev(const json_t *config)
{
    bool is_own = false;

    FOR_EACH_ITEM (mount, member_value(config, "mounts"))
        if (equal(member_text(mount, "destination"), "/dev"))
            is_own = equal(member_text(mount, "type"), "tmpfs");
    return is_own;
}

static void add_mounts(json_t *mounts)
{
    FOR_EACH (path, trust_files) {
        AUTO_FREE char *destination = text_format(TRUST "%s", strrchr(*path, '/'));
        json_push(mounts,
                  must(json_pack("{ss ss ss s[sssss]}", "destination", destination, "type", "bind", "source",
                                 *path, "options", "bind", "ro", "nosuid", "nodev", "noexec")));
    }
}

/* --privileged asks for a writable sysfs. Debian 12's crun falls back on the sandbox's only for a read-only
 * one. */
static void make_sysfs_read_only(json_t *mounts)
{
    FOR_EACH_ITEM (mount, mounts)
        if (equal(member_text(mount, "type"), "sysfs"))
            FOR_EACH_ITEM (option, member_value(mount, "options"))
                if (equal(item_text(option), "rw"))
                    json_string_set(option, "ro");
}

static bool has_authority(void)
{
    return access(SANDBOX_AUTHORITY, F_OK) == 0;
}

static json_t *load(const char *path, struct error *error)
{
    CLEANUP(bytes_free) struct bytes text = {0};

    const int r = read_file_at(AT_FDCWD, path, CONFIG_MAX, &text);
    json_t *value = r < 0 ? NULL : json_parse(text.data);
    if (json_is_object(value))
        return value;
    json_decref(value);
    error_set(error, -r, "can't read %s as a JSON object", path);
    return NULL;
}

static int save(const char *path, const json_t *value, struct error *error)
{
    AUTO_FREE char *text = json_compact(value);
    AUTO_FREE char *fresh = text_format("%s.new", path);

    AUTO_CLOSE int file = open(fresh, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (file < 0 || write_all(file, text, strlen(text)) < 0 || rename(fresh, path) < 0)
        return fail_errno(error, "can't write %s", path);
    return 0;
}

/* Podman reads the bundle's config.json again for `exec` and `inspect`, so those have the variables too. */
static int adapt_bundle(const char *bundle, struct error *error)
{
    AUTO_FREE char *path = text_format("%s/config.json", bundle);

    AUTO_JSON json_t *config = load(path, error);
    if (!config)
        return -EINVAL;
    make_sysfs_read_only(member_value(config, "mounts"));
    if (has_authority() && has_own_dev(config) && json_member(config, "process", JSON_OBJECT)) {
        add_variables(member_value(config, "process"));
        add_mounts(member_value(config, "mounts"));
    }
    return save(path, config, error);
}

/* For `docker exec`, whose file lies in a folder of the bundle. */
static int add_trust_to_process(const char *path, struct error *error)
{
    AUTO_FREE char *folder = text_copy(path);
    AUTO_FREE char *config_path = text_format("%s/../config.json", dirname(folder));

    AUTO_JSON json_t *config = load(config_path, error);
    if (!config)
        return -EINVAL;
    if (!has_own_dev(config))
        return 0;

    AUTO_JSON json_t *process = load(path, error);
    if (!process)
        return -EINVAL;
    add_variables(process);
    return save(path, process, error);
}

int crun_prepare(char **argv, struct strings *words, struct error *error)
{
    const char *bundle = NULL, *process = NULL;

    strings_add(words, CRUN);
    for (char **word = argv + 1; *word; word++) {
        strings_add(words, *word);
        if (equal(*word, "create"))
            strings_add(words, "--no-new-keyring"); /* the filter refuses keyctl */
        else if (equal(*word, "--bundle"))
            bundle = word[1];
        else if (equal(*word, "--process"))
            process = word[1];
        else if (equal(*word, "start") && word[1])
            health_note_start(word[1]);
    }
    if (process)
        return has_authority() ? add_trust_to_process(process, error) : 0;
    return bundle ? adapt_bundle(bundle, error) : 0;
}
