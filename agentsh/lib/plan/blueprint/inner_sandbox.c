#include "lib/plan/blueprint/inner_sandbox.h"

#include "lib/base/cleanup.h"
#include "lib/base/json.h"
#include "lib/plan/blueprint/offer.h"

#define CLAUDE_MANAGED "/etc/claude-code/managed-settings"
#define CLAUDE_OURS CLAUDE_MANAGED ".d/zz-agentsh.json" /* the last by name wins */
#define CODEX_DEFAULTS "/etc/codex/config.toml"
#define CODEX_MANAGED "/etc/codex/managed_config.toml"
#define CODEX_REQUIREMENTS "/etc/codex/requirements.toml"
#define CODEX_GUARD RUN_DIR "/codex-start"
#define CHATGPT_VARIABLE "CODEX_CHATGPT_TOKEN"

static const char codex_hook[] = "\n[[hooks.SessionStart]]\n"
                                 "[[hooks.SessionStart.hooks]]\n"
                                 "type = \"command\"\n"
                                 "command = \"exec /bin/sh " CODEX_GUARD "\"\n";

/* No setting or answer of a hook makes `codex exec` fail, but an interruption does. */
static const char codex_guard[] =
    "# Codex runs this before its first request. It stops a session that wants Codex's own sandbox.\n"
    "transcript=$(sed -n 's/.*\"transcript_path\":\"\\([^\"]*\\)\".*/\\1/p')\n"
    "arguments=$(tr '\\0\\n' '\\n ' </proc/$PPID/cmdline)\n"
    "if [ -s \"$transcript\" ]; then\n"
    "    grep -o '\"sandbox_policy\":{\"type\":\"[a-z-]*' \"$transcript\" | tail -n 1\n"
    "else\n"
    "    printf '%s\\n' \"$arguments\"\n"
    "fi | grep -Eqx '([^ ]*[\"=]|-s)?(read-only|workspace-write)\"?|--full-auto' || exit 0\n"
    "why='agentsh: Codex is in a sandbox already, where its own cannot start; leave out --sandbox and "
    "sandbox_mode'\n"
    "if printf '%s\\n' \"$arguments\" | grep -Eqx 'e|exec|review'; then\n"
    "    echo \"$why\" >>/proc/$PPID/fd/2\n"
    "    kill -INT $PPID\n"
    "    # An answer would end the turn as a success. Codex ends this when it has been interrupted.\n"
    "    sleep 30\n"
    "fi\n"
    "printf '{\"continue\":false,\"stopReason\":\"%s\"}\\n' \"$why\"\n";

static void note_overruled(struct layout *layout, const char *path, const char *agent)
{
    strings_addf(&layout->overruled,
                 "%s asks for %s's own sandbox, which can't start, so it runs in ours alone", path, agent);
}

static struct step *settings_at(struct layout *layout, const struct policy *policy, const char *path,
                                const char *agent)
{
    struct step *step = layout_settings_file(layout, policy, path);
    if (!step)
        strings_addf(
            &layout->overruled,
            "%s can't be written, as the policy lends something in its place, so each of %s's commands "
            "fails if it uses its own sandbox",
            path, agent);
    return step;
}

/* Takes a key that precedes all tables out of TOML, in place. Returns its setting, to be freed, or NULL. */
static char *take_toml_key(char *text, const char *key)
{
    for (char *line = text; *line; line += strspn(line, "\r\n")) {
        const char *start = line + strspn(line, " \t\xef\xbb\xbf");
        if (*start == '[')
            return NULL;
        char *end = line + strcspn(line, "\n");
        if (starts_with(start, key) && start[strlen(key) + strspn(start + strlen(key), " \t")] == '=') {
            /* A list may go on over several lines. */
            if (memchr(line, '[', (size_t)(end - line)) && strchr(line, ']'))
                end = strchrnul(strchr(line, ']'), '\n');
            char *setting = must(strndup(line, (size_t)(end - line)));
            memmove(line, end, strlen(end) + 1);
            return setting;
        }
        line = end;
    }
    return NULL;
}

static void lift_codex_key(struct layout *layout, const char *path, const char *key)
{
    struct step *copy = layout_file_at(layout, path);
    AUTO_FREE char *setting = copy ? take_toml_key(copy->text, key) : NULL;

    if (setting && !strstr(setting, "danger-full-access"))
        note_overruled(layout, path, "Codex");
}

static void surround(struct step *step, const char *before, const char *after)
{
    AUTO_FREE char *host = step->text;
    step->text = text_format("%s%s%s", before, host + (starts_with(host, "\xef\xbb\xbf") ? 3 : 0), after);
}

/* The service that gives Codex that variable, or NULL. */
static const struct service *codex_subscription(const struct policy *policy)
{
    FOR_EACH_IN (service, policy->services, policy->service_count)
        if (service->url.count && strings_contain(&service->env, CHATGPT_VARIABLE))
            return service;
    return NULL;
}

/* As a provider with a plain key, so that Codex has no login of its own to read, renew or ask for. */
static void point_codex_at_subscription(struct layout *layout, const struct policy *policy)
{
    struct step *step = settings_at(layout, policy, CODEX_DEFAULTS, "Codex");

    if (!step)
        return;
    free(take_toml_key(step->text, "model_provider"));
    surround(step, "model_provider = \"agentsh\"\n",
             "\n[model_providers.agentsh]\n"
             "name = \"OpenAI\"\n"
             "base_url = \"https://chatgpt.com/backend-api/codex\"\n"
             "env_key = \"" CHATGPT_VARIABLE "\"\n");
}

static bool allows_opening_pages(const struct policy *policy)
{
    const struct service *subscription = codex_subscription(policy);
    const struct service *openai = subscription ? subscription : policy_service(policy, "openai");
    return openai && strings_contain(&openai->hosted, "web_fetch");
}

static void forgo_codex(struct layout *layout, const struct policy *policy)
{
    lift_codex_key(layout, CODEX_DEFAULTS, "sandbox_mode");
    lift_codex_key(layout, CODEX_MANAGED, "sandbox_mode");
    lift_codex_key(layout, CODEX_REQUIREMENTS, "allowed_sandbox_modes");

    struct step *step = settings_at(layout, policy, CODEX_DEFAULTS, "Codex");
    if (!step)
        return;
    surround(step, "sandbox_mode = \"danger-full-access\"\n", codex_hook);
    layout_add(layout, STEP_FILE, CODEX_GUARD, NULL, 0)->text = text_copy(codex_guard);

    /* Without its sandbox it would have OpenAI open any page, and the gateway would refuse each request. */
    if (allows_opening_pages(policy))
        return;
    step = settings_at(layout, policy, CODEX_REQUIREMENTS, "Codex");
    if (step && !strstr(step->text, "allowed_web_search_modes"))
        surround(step, "allowed_web_search_modes = [\"cached\"]\n", "");
}

static bool turns_claudes_sandbox_on(const struct step *step)
{
    if (step->kind != STEP_FILE || !starts_with(step->target, CLAUDE_MANAGED))
        return false;
    AUTO_JSON json_t *settings = json_parse_loosely(step->text, NULL);
    return member_flag(member_value(settings, "sandbox"), "enabled");
}

static void forgo_claude(struct layout *layout, const struct policy *policy)
{
    bool is_on = false;

    FOR_EACH_IN (step, layout->steps, layout->count)
        if (turns_claudes_sandbox_on(step)) {
            note_overruled(layout, step->target, "Claude Code");
            is_on = true;
        }

    /* Its refusal quotes the path. */
    struct step *step = settings_at(layout, policy, CLAUDE_OURS, "Claude Code");
    if (!step)
        return;
    free(step->text);
    step->text = text_format("{\"sandbox\": {%s\"failIfUnavailable\": true, "
                             "\"bwrapPath\": \"/agentsh/is/a/sandbox/already/and/allows/none/inside\"}}\n",
                             is_on ? "\"enabled\": false, " : "");
}

void inner_sandboxes_forgo(struct layout *layout, const struct policy *policy)
{
    if (codex_subscription(policy))
        point_codex_at_subscription(layout, policy);
    if (policy->syscalls.inner_sandboxes)
        return;
    if (strings_contain(&policy->filesystem.program, "codex"))
        forgo_codex(layout, policy);
    if (strings_contain(&policy->filesystem.program, "claude"))
        forgo_claude(layout, policy);
}
