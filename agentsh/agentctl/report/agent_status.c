/* agentctl status. */
#include "agentctl/accounts/agents.h"
#include "agentctl/common/keeper_client.h"
#include "agentctl/common/subcommands.h"
#include "agentctl/common/volume_figures.h"
#include "lib/cli/cli.h"
#include "lib/cli/display.h"
#include "lib/plan/blueprint/load.h"
#include "lib/policy/policy.h"
#include "lib/volume/places.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>

static void copy_member(json_t *to, json_t *from, const char *key)
{
    json_t *value = member_value(from, key);
    if (value)
        json_put(to, key, json_incref(value));
}

/* The keeper stops answering before its volume has closed, and a killed one leaves it to close by itself. */
static bool image_is_in_use(const char *name)
{
    AUTO_CLOSE int image = open(image_path(name).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return image >= 0 && flock(image, LOCK_SH | LOCK_NB) < 0;
}

/* `plan` is NULL if the policy is broken, and `open` if the keeper holds no volume. */
static json_t *describe_volume(const char *name, const struct policy *policy, json_t *open)
{
    static const char *const types[] = {[SCRATCH_LUKS] = "luks",
                                        [SCRATCH_EPHEMERAL] = "ephemeral",
                                        [SCRATCH_TMPFS] = "tmpfs",
                                        [SCRATCH_DIRECTORY] = "directory"};
    json_t *volume = must(json_object());
    struct stat image;
    const bool exists = stat(image_path(name).text, &image) == 0;

    if (policy)
        json_put_text(volume, "type", types[policy->scratch.type]);
    if (!open && !(policy ? policy->scratch.type == SCRATCH_LUKS : exists))
        return volume;
    json_put_text(volume, "state",
                  open || image_is_in_use(name)               ? "unlocked"
                  : exists                                    ? "locked"
                  : access(marker_path(name).text, F_OK) == 0 ? "new"
                                                              : "missing");
    if (exists)
        json_put(volume, "size_bytes", json_integer(image.st_size));
    copy_member(volume, open, "backend");
    volume_figures_put(volume, name, open);
    return volume;
}

static const char *state_of(const char *name, json_t *keeper)
{
    if (item_count(member_value(keeper, "sessions")))
        return "active";
    if (member_flag(keeper, "lingering"))
        return "lingering";
    return agent_removed(name) ? "removed" : getpwnam(name) ? "idle" : "no account";
}

static json_t *describe_agent(const char *name)
{
    json_t *agent = must(json_object());
    CLEANUP(policy_free) struct policy policy = {0};
    AUTO_JSON json_t *keeper = NULL;
    struct error policy_error, keeper_error;

    const bool sound = policy_load(name, &policy, &policy_error) == 0;
    const bool answered = sessions_status(name, &keeper, &keeper_error) == 0;

    json_put_text(agent, "account", name);
    json_put_text(agent, "state", answered ? state_of(name, keeper) : "unknown");
    json_put(agent, "processes", json_unsigned(member_number(keeper, "processes")));
    json_put(agent, "memory_bytes", json_unsigned(member_number(keeper, "memory_bytes")));
    if (sound && policy.limits.memory != UNLIMITED)
        json_put(agent, "memory_limit_bytes", json_unsigned(policy.limits.memory));
    json_put(agent, "volume", describe_volume(name, sound ? &policy : NULL, member_value(keeper, "volume")));
    json_put(agent, "sessions", json_array());
    copy_member(agent, keeper, "sessions");
    copy_member(agent, keeper, "keeper_pid");
    if (!answered || !sound)
        json_put_text(agent, "error", answered ? policy_error.text : keeper_error.text);
    return agent;
}

/* PART/WHOLE, with - for a member that is absent. */
static void add_sizes(struct strings *cells, json_t *object, const char *part, const char *whole)
{
    AUTO_FREE char *used = rounded_size(member_number(object, part));
    AUTO_FREE char *size = rounded_size(member_number(object, whole));
    strings_addf(cells, "%s/%s", member_number(object, part) ? used : "-",
                 member_number(object, whole) ? size : "-");
}

static void add_volume_figures(struct strings *cells, json_t *volume)
{
    const uint64_t inodes = member_number(volume, "used_inodes");
    AUTO_FREE char *on_host = rounded_size(member_number(volume, "host_bytes"));

    add_sizes(cells, volume, "used_bytes", "size_bytes");
    if (inodes)
        strings_addf(cells, "%" PRIu64 "/%" PRIu64, inodes, inodes + member_number(volume, "free_inodes"));
    else
        strings_add(cells, "-/-");
    strings_add(cells, member_number(volume, "host_bytes") ? on_host : "-");
}

static void add_agent_row(struct strings *cells, json_t *agent)
{
    json_t *volume = member_value(agent, "volume");

    strings_add(cells, member_text(agent, "account"));
    strings_add(cells, member_text(agent, "state"));
    strings_addf(cells, "%zu", item_count(member_value(agent, "sessions")));
    strings_addf(cells, "%" PRIu64, member_number(agent, "processes"));
    add_sizes(cells, agent, "memory_bytes", "memory_limit_bytes");
    strings_add(cells, member_text(volume, "type"));
    strings_add(cells, member_text(volume, "state"));
    strings_add(cells, member_text(volume, "backend"));
    add_volume_figures(cells, volume);
}

static void add_session_row(struct strings *cells, json_t *agent, json_t *session, bool shows_drafts)
{
    const uint64_t seconds = member_number(session, "seconds");

    strings_add(cells, member_text(session, "session"));
    strings_add(cells, member_text(agent, "account"));
    strings_add(cells, member_text(session, "service"));
    strings_addf(cells, "%" PRIu64, member_number(session, "pid"));
    strings_addf(cells, "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64, seconds / 3600, seconds / 60 % 60,
                 seconds % 60);
    strings_add(cells, member_text(session, *member_text(session, "remote_host") ? "remote_host" : "user"));
    strings_add(cells, member_flag(session, "outdated") ? "older" : "current");
    if (shows_drafts)
        strings_add(cells, member_text(session, "draft"));
}

static void print_how_to_end_outdated(json_t *agent)
{
    size_t count = 0;
    FOR_EACH_ITEM (session, member_value(agent, "sessions"))
        count += (size_t)member_flag(session, "outdated");
    if (count)
        printf("\n%zu of %s's sessions run%s under an older policy, as does each new command of an ssh\n"
               "connection among them. End one with kill PID, or all with agentctl stop %s.\n"
               "agentctl reload brings them its network rules and budgets.\n",
               count, member_text(agent, "account"), count == 1 ? "s" : "", member_text(agent, "account"));
}

static bool any_draft_runs(json_t *agents)
{
    FOR_EACH_ITEM (agent, agents)
        FOR_EACH_ITEM (session, member_value(agent, "sessions"))
            if (*member_text(session, "draft"))
                return true;
    return false;
}

static void print_tables(json_t *agents)
{
    static const char *const agent_titles[] = {"ACCOUNT", "STATE",   "SESSIONS", "PROCESSES",
                                               "MEMORY",  "SCRATCH", "VOLUME",   "BACKEND",
                                               "USED",    "INODES",  "DISK"};
    static const char *const session_titles[] = {"SESSION", "ACCOUNT", "SERVICE", "PID",
                                                 "TIME",    "FROM",    "POLICY",  "DRAFT"};
    CLEANUP(strings_free) struct strings agent_cells = {0};
    CLEANUP(strings_free) struct strings session_cells = {0};
    const bool shows_drafts = any_draft_runs(agents);
    const size_t session_columns = ARRAY_SIZE(session_titles) - !shows_drafts;

    FOR_EACH (title, agent_titles)
        strings_add(&agent_cells, *title);
    FOR_EACH_IN (title, session_titles, session_columns)
        strings_add(&session_cells, *title);
    FOR_EACH_ITEM (agent, agents) {
        add_agent_row(&agent_cells, agent);
        FOR_EACH_ITEM (session, member_value(agent, "sessions"))
            add_session_row(&session_cells, agent, session, shows_drafts);
    }

    print_columns(&agent_cells, ARRAY_SIZE(agent_titles));
    if (session_cells.count > session_columns) {
        putchar('\n');
        print_columns(&session_cells, session_columns);
    }
    FOR_EACH_ITEM (agent, agents)
        print_how_to_end_outdated(agent);
}

/* Sessions can outlive the account's place in the group, so an account with a keeper counts too. */
static int list_names(const char *only, struct strings *names, struct error *error)
{
    CLEANUP(strings_free) struct strings all = {0};

    int r = require_root(error);
    if (r < 0)
        return r;

    r = agent_names(&all, error);
    if (r < 0)
        return r;

    sessions_add_accounts(&all);
    FOR_EACH_IN (name, all.items, all.count)
        if (account_name_valid(*name) && (!only || equal(*name, only)))
            strings_add(names, *name);
    return only && !names->count ? require_agent(only, error) : 0;
}

int command_status(int argc, char **argv)
{
    CLEANUP(strings_free) struct strings names = {0};
    const char *only = NULL, *draft = NULL;
    bool json = false;
    struct error error;

    if (!parse_arguments(argc, argv, (struct cli_option[]){{"--json", &json}, {"--draft", NULL, &draft}, {0}},
                         (struct cli_operand[]){{"NAME", &only, true}, {0}}))
        return EXIT_USAGE;
    int status = exit_status(list_names(only, &names, &error), &error);
    if (status != EXIT_SUCCESS)
        return status;

    AUTO_JSON json_t *report = must(json_object());
    json_t *agents = json_put(report, "accounts", json_array());
    FOR_EACH_IN (name, names.items, names.count)
        sessions_keep_draft(member_value(json_push(agents, describe_agent(*name)), "sessions"), draft);
    if (json)
        print_json(report);
    else if (names.count)
        print_tables(agents);
    else
        puts("There are no agents; agentctl add NAME makes one.");

    FOR_EACH_ITEM (agent, agents)
        if (*member_text(agent, "error")) {
            complain("%s: %s", member_text(agent, "account"), member_text(agent, "error"));
            status = EXIT_FAILURE;
        }
    return status;
}
