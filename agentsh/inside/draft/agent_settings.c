#include "inside/draft/agent_settings.h"

#include "inside/draft/bringing.h"
#include "lib/base/json.h"
#include "lib/policy/services.h"

#include <fcntl.h>
#include <inttypes.h>

#define SETTINGS_BYTES_MAX (64 << 20)
#define KEY_ENDING_LENGTH 20 /* by which Claude Code remembers a key */

static struct strings stand_ins; /* "NAME VALUE" */
static char *search_path;

void note_login_variables(void)
{
    static const char *const names[] = {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY",
                                        "GOOGLE_CLOUD_ACCESS_TOKEN"};
    const char *const path = getenv("PATH");

    search_path = text_copy(path ? path : "");
    FOR_EACH (name, names) {
        const char *const value = getenv(*name);
        if (value && starts_with(value, STAND_IN))
            strings_addf(&stand_ins, "%s %s", *name, value);
    }
}

static bool is_program(int here, const char *path)
{
    struct stat status;
    return fstatat(here, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           faccessat(here, path, X_OK, 0) == 0;
}

/* As a shell in the folder `here` would find it. */
static bool is_installed(int here, const char *program)
{
    if (strchr(program, '/'))
        return is_program(here, program);

    AUTO_FREE char *folders = text_copy(search_path);

    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = text_format("%s/%s", *folder ? folder : ".", program);
        if (is_program(here, path))
            return true;
    }
    return false;
}

/* program, with the run's folder in the checkout and its command's first word: "no" unless that can start. */
int request_program(struct side *side, char *const words[], struct error *error)
{
    AUTO_STRINGS list = {0};

    (void)words;
    const int r = read_list(&list, error);
    if (r < 0)
        return r;
    if (list.count != 2)
        return fail(error, EPROTO, "a request lacks its program");
    /* A run starts at the top if the draft lacks its folder. */
    AUTO_CLOSE int here = openat(side->root, list.items[0], O_PATH | O_DIRECTORY | O_CLOEXEC);
    return reply(error, is_installed(here < 0 ? side->root : here, list.items[1]) ? "ok" : "no");
}

static int save_text(const char *path, const char *text, struct error *error)
{
    AUTO_FREE char *copy = text_copy(text);

    copy[strlen(copy) - name_matches("*\n", copy)] = '\0';
    const int r = make_parents(path, error);
    return r < 0 ? r : list_save(path, &(struct strings){&copy, 1}, '\n', error);
}

/* One that is missing or broken is empty. */
static json_t *load_object(const char *path)
{
    AUTO_BYTES text = {0};
    AUTO_JSON json_t *value = read_file_at(AT_FDCWD, path, SETTINGS_BYTES_MAX, &text) == 0
                                  ? json_parse_loosely(text.data, NULL)
                                  : NULL;

    return json_is_object(value) ? TAKE_POINTER(value) : must(json_object());
}

static void take_out(json_t *settings, json_t *withdrawn)
{
    FOR_EACH_MEMBER (key, value, withdrawn) {
        json_t *const there = json_object_get(settings, key);
        if (json_is_object(value))
            take_out(there, value);
        if (!json_is_object(value) || !json_object_size(there))
            json_object_del(settings, key);
    }
}

/* A running agent may be writing to it too, so it is left alone if nothing is new. */
static int merge_into(const char *path, json_t *withdrawn, json_t *wanted, struct error *error)
{
    AUTO_JSON json_t *before = load_object(path);
    AUTO_JSON json_t *after = must(json_deep_copy(before));
    AUTO_JSON json_t *copy = must(json_deep_copy(wanted));

    take_out(after, withdrawn);
    json_object_update_recursive(after, copy);
    if (json_equal(before, after))
        return 0;
    AUTO_FREE char *text = json_pretty(after);
    return save_text(path, text, error);
}

/* settings, and a list of a file in the home and the person's JSON for it. The draft's other keys stay. */
int request_settings(struct side *side, char *const words[], struct error *error)
{
    AUTO_STRINGS list = {0};

    (void)words;
    int r = read_list(&list, error);
    if (r < 0)
        return r;
    AUTO_JSON json_t *wanted = list.count == 2 ? json_parse_loosely(list.items[1], NULL) : NULL;
    if (!json_is_object(wanted))
        return fail(error, EPROTO, "a request lacks its settings");

    AUTO_FREE char *path = text_format(WORKSPACE "/%s", list.items[0]);
    AUTO_FREE char *receipt =
        text_format("%s/settings/%016" PRIx64, side->mirror, digest_add(DIGEST_START, list.items[0]));
    AUTO_JSON json_t *earlier = load_object(receipt);
    r = merge_into(path, earlier, wanted, error);
    if (r == 0 && !json_equal(earlier, wanted))
        r = save_text(receipt, list.items[1], error);
    return r < 0 ? r : reply(error, "ok");
}

/* It takes `answers`. */
static int answer_in(const char *path, json_t *answers, struct error *error)
{
    AUTO_JSON json_t *owned = must(answers);
    return merge_into(path, NULL, owned, error);
}

static int answer_claude(const struct side *side, struct error *error)
{
    const char *const key = value_after(&stand_ins, "ANTHROPIC_API_KEY");
    json_t *const answers = must(json_pack("{s:b, s:{s:{s:b}}}", "hasCompletedOnboarding", true, "projects",
                                           side->checkout, "hasTrustDialogAccepted", true));

    if (key)
        json_put(
            answers, "customApiKeyResponses",
            must(json_pack("{s:[s], s:[]}", "approved", key + strlen(key) - KEY_ENDING_LENGTH, "rejected")));
    return answer_in(WORKSPACE "/.claude.json", answers, error);
}

static int answer_codex(const struct side *side, struct error *error)
{
    static const char login[] = WORKSPACE "/.codex/auth.json", settings[] = WORKSPACE "/.codex/config.toml";
    const char *const key = value_after(&stand_ins, "OPENAI_API_KEY");
    AUTO_BYTES text = {0};
    int r = 0;

    if (key && access(login, F_OK) < 0)
        r = answer_in(login, json_pack("{s:s, s:s}", "auth_mode", "apikey", "OPENAI_API_KEY", key), error);
    if (r < 0)
        return r;
    r = read_file_at(AT_FDCWD, settings, SETTINGS_BYTES_MAX, &text);
    if ((r < 0 && r != -ENOENT) || (r == 0 && strstr(text.data, "[projects")))
        return 0;
    AUTO_FREE char *more = text_format("%s\n[projects.\"%s\"]\ntrust_level = \"trusted\"\n",
                                       r == 0 ? text.data : "", side->checkout);
    return save_text(settings, more, error);
}

static int answer_gemini(const struct side *side, struct error *error)
{
    const int r = answer_in(WORKSPACE "/.gemini/trustedFolders.json",
                            json_pack("{s:s}", side->checkout, "TRUST_FOLDER"), error);
    const bool has_login = value_after(&stand_ins, "GOOGLE_CLOUD_ACCESS_TOKEN");

    if (r < 0 || (!has_login && !value_after(&stand_ins, "GEMINI_API_KEY")))
        return r;
    return answer_in(WORKSPACE "/.gemini/settings.json",
                     json_pack("{s:{s:{s:s}}}", "security", "auth", "selectedType",
                               has_login ? "oauth-personal" : "gemini-api-key"),
                     error);
}

/* first_start: answers what each agent would ask in a new home: how to log in, and whether to trust the
 * folder. */
int request_first_start(struct side *side, char *const words[], struct error *error)
{
    static const struct {
        const char *program;
        int (*answer)(const struct side *side, struct error *error);
    } agents[] = {{"claude", answer_claude}, {"codex", answer_codex}, {"gemini", answer_gemini}};

    (void)words;
    FOR_EACH (agent, agents) {
        const int r = is_installed(AT_FDCWD, agent->program) ? agent->answer(side, error) : 0;
        if (r < 0)
            return r;
    }
    return reply(error, "ok");
}
