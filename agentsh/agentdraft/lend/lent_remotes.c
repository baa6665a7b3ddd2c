#include "agentdraft/lend/lent_remotes.h"

#include "lib/git/remote_address.h"

#include <fnmatch.h>
#include <inttypes.h>

#define AUTO_ADDRESS CLEANUP(remote_address_free) struct remote_address

/* The person's may be an alias of ssh's or git's, such as work or github.com-work, or be ssh.github.com. */
static bool is_same_repository(const char *own_url, const char *allowed_url)
{
    AUTO_ADDRESS own = {0};
    AUTO_ADDRESS allowed = {0};

    return strchr(own_url, ':') && remote_address_parse(own_url, &own) &&
           remote_address_parse(allowed_url, &allowed) && strcasecmp(own.path, allowed.path) == 0 &&
           (strstr(own.host, allowed.host) || !strchr(own.host, '.'));
}

static void add_remote(const char *name, const char *url, struct strings *items)
{
    strings_addf(items, "setting remote.%s.url %s", name, url);
    strings_addf(items, "setting remote.%s.fetch +refs/heads/*:refs/remotes/%s/*", name, name);
    /* So that a plain git push sends a new branch under its own name. */
    if (!value_after(items, "setting remote.pushdefault") || equal(name, "origin"))
        strings_addf(items, "setting remote.pushdefault %s", name);
    strings_add(items, "setting push.default current");
    strings_add(items, "setting push.autosetupremote true");
}

/* Each is "remote.NAME.url\nURL". */
static void list_urls(const struct project *project, struct strings *out)
{
    FOR_EACH_RECORD (setting, &project->settings) {
        AUTO_FREE char *key = must(strndup(setting, strcspn(setting, "\n")));
        if (fnmatch("remote.?*.url", key, 0) == 0 && !strchr(key, ' ') && setting[strlen(key)])
            strings_add(out, setting);
    }
}

static void add_to_history(const struct strings *items, struct history *history)
{
    AUTO_FREE char *former = history->digest;
    uint64_t digest = digest_add(DIGEST_START, former);

    FOR_EACH_IN (item, items->items, items->count)
        digest = digest_add(digest, *item);
    history->digest = text_format("%016" PRIx64, digest);
    strings_add_all(&history->items, items);
}

int lent_remotes_add(struct conversation *conversation, const struct project *project,
                     struct history *history, struct error *error)
{
    AUTO_STRINGS items = {0};
    AUTO_STRINGS settings = {0};
    AUTO_STRINGS allowed = {0};

    list_urls(project, &settings);
    if (!settings.count || !conversation->draft->has_history)
        return 0;
    int r = ASK(conversation, REPLY_OK, NULL, error, "remotes");
    if (r < 0)
        return r;
    r = read_list(conversation, &allowed, error);
    if (r < 0)
        return r;

    FOR_EACH_IN (setting, settings.items, settings.count) {
        const char *const start = *setting + strlen("remote."), *const own_url = strchr(start, '\n') + 1;
        AUTO_FREE char *name = must(strndup(start, (size_t)(own_url - start) - strlen(".url\n")));
        FOR_EACH_IN (url, allowed.items, allowed.count)
            if (is_same_repository(own_url, *url))
                add_remote(name, *url, &items);
    }
    if (items.count)
        add_to_history(&items, history);
    return 0;
}
