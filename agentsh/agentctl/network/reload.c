/* agentctl reload. */
#include "agentctl/network/reload.h"

#include "agentctl/accounts/agents.h"
#include "agentctl/common/keeper_client.h"
#include "agentctl/common/subcommands.h"
#include "lib/cli/cli.h"
#include "lib/plan/blueprint/load.h"
#include "lib/plan/sealed/sealed.h"

/* Both are lines of SECTION.KEY=VALUE. Adds the keys of those that `others` lacks. */
static void add_changed_keys(const char *settings, const char *others, struct strings *keys)
{
    AUTO_FREE char *copy = text_copy(settings);
    AUTO_FREE char *haystack = text_format("\n%s", others);

    for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && *line;) {
        AUTO_FREE char *needle = text_format("\n%s\n", line);
        const char *section = strsep(&line, ".");
        AUTO_FREE char *key = text_format("[%s] %s", section, strsep(&line, "=") ?: "");
        if (!strstr(haystack, needle) && !strings_contain(keys, key))
            strings_add(keys, key);
    }
}

static int add_differences(const struct sealed_plan *now, int running_fd, struct strings *out,
                           struct error *error)
{
    const struct sealed_plan *running = NULL;

    const int r = sealed_map(running_fd, &running, error);
    if (r < 0)
        return r;
    add_changed_keys(sealed_text(now, now->settings), sealed_text(running, running->settings), out);
    add_changed_keys(sealed_text(running, running->settings), sealed_text(now, now->settings), out);
    if (!out->count && !equal(sealed_text(now, now->identity), sealed_text(running, running->identity)))
        strings_add(out, "a change to the account, or to a file that its policy names");
    sealed_unmap(running);
    return 0;
}

int reload_sandboxes(const char *account, struct error *error)
{
    CLEANUP(message_close_fds) struct message plans = {0};
    CLEANUP(strings_free) struct strings waiting = {0};
    const struct sealed_plan *now = NULL;

    int r = sessions_reload(account, &plans, error);
    if (r <= 0)
        return r;

    r = sealed_map(plans.fds[0], &now, error);
    if (r < 0)
        return r;
    for (size_t i = 1; i < plans.fd_count && r == 0; i++)
        r = add_differences(now, plans.fds[i], &waiting, error);
    sealed_unmap(now);

    if (waiting.count)
        printf("These wait for %s's next sandbox:\n", account);
    FOR_EACH_IN (key, waiting.items, waiting.count)
        printf("  %s\n", *key);
    return r < 0 ? r : (int)plans.fd_count - 1;
}

static int reload(const char *account, struct error *error)
{
    CLEANUP(policy_free) struct policy policy = {0};

    int r = require_root_and_agent(account, error);
    if (r < 0)
        return r;

    r = policy_load(account, &policy, error);
    if (r < 0)
        return fail(error, -r, "nothing was reloaded: %s", error->text);

    r = reload_sandboxes(account, error);
    if (r == 0)
        printf("%s has no sandbox running; its next login gets the policy as it is.\n", account);
    if (r > 0 && policy.network.mode != NETWORK_HOST)
        printf("Reloaded %s's network and service rules.\n", account);
    return r;
}

int command_reload(int argc, char **argv)
{
    const char *name = "";
    struct error error;

    if (!parse_arguments(argc, argv, NULL, (struct cli_operand[]){{"NAME", &name}, {0}}))
        return EXIT_USAGE;
    return exit_status(reload(name, &error), &error);
}
