#include "agentctl/network/own_rules.h"

#include "agentctl/network/policy_lines.h"
#include "lib/base/cleanup.h"
#include "lib/host/host_files.h"
#include "lib/plan/blueprint/gateway_plan.h"
#include "lib/plan/blueprint/load.h"
#include "lib/policy/keys.h"

#define TIMED_RULES_MAX 1024

static int rebuild(struct own_rules *rules, struct error *error)
{
    const struct policy_text text = {rules->path, rules->text, strlen(rules->text)};
    uint16_t ports[EXPOSED_PORTS_MAX];

    access_free(&rules->access);
    policy_free(&rules->policy);
    int r = policy_load_text(rules->account, &text, &rules->policy, error);
    if (r < 0)
        return r;

    r = access_build(&rules->policy, rules->timed, &rules->access, error);
    if (r < 0)
        return r;
    access_expire(&rules->access, time(NULL));

    r = access_exposed_ports(&rules->access, ports, error);
    return r < 0 ? r : 0;
}

int own_rules_replace(struct own_rules *rules, char *text, struct error *error)
{
    free(rules->text);
    rules->text = text;
    return rebuild(rules, error);
}

int own_rules_load(const char *account, struct own_rules *rules, struct error *error)
{
    struct bytes file = {0};

    *rules = (struct own_rules){account, text_format(ACCOUNTS_DIR "/%s.conf", account)};
    /* As the file is, since the text below would end at a NUL. */
    int r = policy_load(account, &rules->policy, error);
    if (r < 0)
        return r;

    r = policy_file_read(rules->path, &file, error);
    if (r < 0)
        return r;
    rules->saved = file.data;

    r = timed_rules_read(account, &rules->timed, error);
    return r < 0 ? r : own_rules_replace(rules, text_copy(rules->saved), error);
}

void own_rules_free(struct own_rules *rules)
{
    access_free(&rules->access);
    policy_free(&rules->policy);
    free(rules->path);
    free(rules->saved);
    free(rules->text);
    free(rules->timed);
}

unsigned own_rules_line(const struct own_rules *rules, const struct setting *setting)
{
    const size_t length = strlen(rules->path);

    if (!starts_with(setting->origin, rules->path) || setting->origin[length] != ':')
        return 0;
    return (unsigned)strtoul(setting->origin + length + 1, NULL, 10);
}

int own_rules_add(struct own_rules *rules, const char *key, const char *value, struct error *error)
{
    AUTO_FREE char *addition = text_format("%s = %s", key, value);
    AUTO_FREE char *before = text_copy(rules->text);
    unsigned last = 0;

    FOR_EACH_IN (setting, rules->policy.settings, rules->policy.setting_count)
        if (equal(setting->key->section, "network") && own_rules_line(rules, setting) > last)
            last = own_rules_line(rules, setting);

    const int r = last ? own_rules_replace(rules, policy_insert_after(before, last, addition), error) : 0;
    /* A later line may empty the list again. */
    if (r < 0 || (last && policy_setting(&rules->policy, "network", key, value)))
        return r;
    return own_rules_replace(rules, policy_append(before, "network", addition), error);
}

int own_rules_drop(struct own_rules *rules, const struct setting *setting, struct error *error)
{
    CLEANUP(strings_free) struct strings kept = {0};

    FOR_EACH_IN (other, rules->policy.settings, rules->policy.setting_count)
        if (other != setting && equal(other->origin, setting->origin))
            strings_add(&kept, other->value);

    /* Never "allow =", which would empty the whole list. */
    AUTO_FREE char *values = strings_join(&kept, ", ");
    AUTO_FREE char *line = kept.count ? text_format("%s = %s", setting->key->name, values) : text_copy("");
    const unsigned number = own_rules_line(rules, setting);
    AUTO_FREE char *text = policy_replace_line(rules->text, number, line);
    /* A setting is never the first line, as its heading comes before it. */
    return own_rules_replace(rules, policy_drop_empty_section(text, number - 1), error);
}

static void add_timed_line(struct strings *lines, const struct timed_rule *timed)
{
    AUTO_FREE char *rule = network_rule_text(&timed->rule);
    strings_addf(lines, "%jd %s\n", (intmax_t)timed->until, rule);
}

int own_rules_set_timed(struct own_rules *rules, const struct network_rule *rule, time_t until,
                        struct error *error)
{
    CLEANUP(strings_free) struct strings lines = {0};

    /* A wide rule for a minute must not cut short a narrow one for an hour. */
    FOR_EACH_IN (timed, rules->access.timed, rules->access.timed_count)
        if (!network_rule_covers(rule, &timed->rule) || (until && !network_rule_covers(&timed->rule, rule)))
            add_timed_line(&lines, timed);
    const int dropped = (int)(rules->access.timed_count - lines.count);

    if (until && lines.count >= TIMED_RULES_MAX)
        return fail(error, E2BIG, "%s has %d timed rules already; revoke some", rules->account,
                    TIMED_RULES_MAX);
    if (until)
        add_timed_line(&lines, &(struct timed_rule){until, *rule});
    free(rules->timed);
    rules->timed = strings_join(&lines, "");

    const int r = rebuild(rules, error);
    return r < 0 ? r : dropped;
}

static int save_policy(const struct own_rules *rules, struct error *error)
{
    struct stat status;

    if (lstat(rules->path, &status) == 0 && S_ISLNK(status.st_mode))
        return fail(error, ELOOP,
                    "%s is a link, to a file that other agents may share; edit that, and run agentctl reload",
                    rules->path);
    if (strlen(rules->text) > POLICY_FILE_MAX)
        return fail(error, EFBIG, "%s would pass the limit of %d bytes", rules->path, POLICY_FILE_MAX);
    return replace_file(rules->path, rules->text, 0644, error);
}

int own_rules_save(const struct own_rules *rules, struct error *error)
{
    AUTO_FREE char *timed_path = text_format(TIMED_RULES_FILE, rules->account);

    const int r = equal(rules->text, rules->saved) ? 0 : save_policy(rules, error);
    if (r < 0)
        return r;

    if (!*rules->timed)
        return unlink(timed_path) < 0 && errno != ENOENT ? fail_errno(error, "%s", timed_path) : 0;
    AUTO_CLOSE int directory = open_directory(RUN_DIR, &(struct ownership){0, 0, 0700}, error);
    return directory < 0 ? directory : replace_file(timed_path, rules->timed, 0600, error);
}
