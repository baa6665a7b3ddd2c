#include "lib/plan/blueprint/calls_home.h"

#include "lib/base/cleanup.h"
#include "lib/base/json.h"
#include "lib/plan/blueprint/offer.h"

#define CLAUDE_FOR_ASK "/etc/claude-code/managed-settings.d/00-agentsh-ask.json"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct switch_name {
    const char *table, *key;
};

/* Claude Code has variables for it, which its preset sets. */
static const struct switch_name codex_switches[] = {
    {NULL, "check_for_update_on_startup"}, {"analytics", "enabled"}, {"features", "plugins"}};
static const struct switch_name gemini_switches[] = {{"privacy", "usageStatisticsEnabled"},
                                                     {"general", "enableAutoUpdateNotification"}};

static const char *without_mark(const char *text)
{
    return starts_with(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}

/* TOML refuses a key or a table that is there twice, so any doubt leaves the text as it is. */
static char *with_toml_switch(const char *text, const struct switch_name *name)
{
    if (!name->table)
        return strstr(text, name->key) ? text_copy(text) : text_format("%s = false\n%s", name->key, text);
    if (!strstr(text, name->table))
        return text_format("%s.%s = false\n%s", name->table, name->key, text);

    AUTO_FREE char *header = text_format("[%s]", name->table);
    const char *at = strstr(text, header);
    if (!at || (at > text && at[-1] != '\n') || strstr(at, name->key))
        return text_copy(text);
    const char *end = strchrnul(at, '\n');
    return text_format("%.*s\n%s = false%s", (int)(end - text), text, name->key, *end ? end : "\n");
}

static void quieten_codex(struct step *file)
{
    FOR_EACH (name, codex_switches) {
        AUTO_FREE char *before = file->text;
        file->text = with_toml_switch(without_mark(before), name);
    }
}

static void quieten_gemini(struct step *file)
{
    AUTO_JSON json_t *settings = json_parse_loosely(*file->text ? without_mark(file->text) : "{}", NULL);

    if (!json_is_object(settings))
        return;
    FOR_EACH (name, gemini_switches) {
        json_t *table = member_value(settings, name->table);
        if (!table)
            table = json_put(settings, name->table, json_object());
        if (json_is_object(table) && !member_value(table, name->key))
            json_put_flag(table, name->key, false);
    }
    free(file->text);
    file->text = json_pretty(settings);
}

/* It gives Anthropic's check of a domain ten seconds, too few for a person. The fetch itself waits longer. */
static void skip_claudes_check(struct layout *layout, const struct policy *policy)
{
    if (!policy->network.ask.count || !strings_contain(&policy->filesystem.program, "claude"))
        return;
    struct step *file = layout_offer(layout, policy, STEP_FILE, CLAUDE_FOR_ASK, NULL, 0);
    if (file)
        file->text = text_copy("{\"skipWebFetchPreflight\": true}\n");
}

void calls_home_switch_off(struct layout *layout, const struct policy *policy)
{
    static const struct {
        const char *program, *path;
        void (*quieten)(struct step *file);
    } agents[] = {{"codex", "/etc/codex/config.toml", quieten_codex},
                  {"gemini", "/etc/gemini-cli/system-defaults.json", quieten_gemini}};

    if (policy->network.mode != NETWORK_ALLOW)
        return;
    skip_claudes_check(layout, policy);
    FOR_EACH (agent, agents) {
        if (!strings_contain(&policy->filesystem.program, agent->program))
            continue;
        struct step *file = layout_settings_file(layout, policy, agent->path);
        if (file)
            agent->quieten(file);
    }
}
