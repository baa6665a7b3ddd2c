/* agentdraft list. */
#include "agentdraft/commands/draft_commands.h"
#include "agentdraft/review/summary.h"
#include "agentdraft/runs/draft_standing.h"
#include "agentdraft/runs/last_status.h"
#include "lib/audit/spending/charge_json.h"
#include "lib/cli/cli.h"
#include "lib/cli/display.h"
#include "lib/cli/line_text.h"
#include "lib/policy/budgets.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

static int measure(struct draft *draft, struct collection *collection, struct totals *out,
                   struct error *error)
{
    AUTO_PROJECT project = {0};

    int r = project_find(draft->project, &project, error);
    if (r < 0)
        return r;
    r = draft_prepare_store(draft, &project, error);
    if (r < 0)
        return r;
    return measure_draft(draft, collection, out, error);
}

static json_t *describe_totals(const struct totals *totals)
{
    json_t *const changes = must(json_object());

    json_put(changes, "files", json_unsigned(totals->files));
    json_put(changes, "new", json_unsigned(totals->added));
    json_put(changes, "deleted", json_unsigned(totals->deleted));
    json_put(changes, "insertions", json_unsigned(totals->insertions));
    json_put(changes, "deletions", json_unsigned(totals->deletions));
    return changes;
}

static void add_age(struct strings *cells, int64_t seconds)
{
    static const struct {
        int64_t seconds;
        char letter;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    size_t i = 0;

    while (seconds < units[i].seconds && i + 1 < ARRAY_SIZE(units))
        i++;
    strings_addf(cells, "%" PRId64 "%c", seconds / units[i].seconds, units[i].letter);
}

static struct totals totals_from(const json_t *changes)
{
    return (struct totals){member_number(changes, "files"), member_number(changes, "new"),
                           member_number(changes, "deleted"), member_number(changes, "insertions"),
                           member_number(changes, "deletions")};
}

static bool stands_still(const json_t *state)
{
    return *member_text(state, "stamp") && !member_flag(state, "running");
}

/* Returns its "changes", "other_work" and "bytes", or NULL. They are counted only if they may have changed.
 */
static json_t *counts_of(struct draft *draft, const json_t *state, struct error *error)
{
    AUTO_JSON json_t *counts = counts_load(draft);
    AUTO_COLLECTION collection = {0};
    struct totals totals;

    if (access(draft->project, F_OK) < 0) {
        error_set(error, 0, "the project is gone; move it back, or discard the draft with --project");
        return NULL;
    }
    if (stands_still(state) && equal(member_text(counts, "stamp"), member_text(state, "stamp")))
        return TAKE_POINTER(counts);
    if (measure(draft, &collection, &totals, error) < 0)
        return NULL;

    json_t *const fresh = must(json_object());
    json_put(fresh, "changes", describe_totals(&totals));
    json_put_list(fresh, "other_work", &collection.work);
    json_put_text(fresh, "stamp", member_text(state, "stamp"));
    json_put(fresh, "bytes", json_unsigned(member_number(state, "bytes")));
    if (stands_still(state) && member_value(state, "bytes"))
        counts_save(draft, fresh);
    return fresh;
}

/* That of the run that ended last, in the foreground or not. */
static json_t *exit_status_of(const struct draft *draft, const json_t *state)
{
    time_t ended = 0;
    const int status = last_status_read(draft, &ended);

    if (!state || member_flag(state, "running"))
        return json_null();
    if (member_number(state, "ended") > (uint64_t)ended)
        return json_integer((json_int_t)(member_number(state, "status") & 0xff));
    return status < 0 ? json_null() : json_integer(status);
}

static json_t *state_word(const json_t *state)
{
    if (!state)
        return json_null();
    return json_text(member_flag(state, "running") ? "running" : "idle");
}

/* Without `counts`, `trouble` says why. */
static json_t *describe(const struct draft *draft, const json_t *state, const json_t *counts,
                        const char *trouble)
{
    json_t *const entry = must(json_object());
    AUTO_FREE char *checkout = draft_checkout(draft);
    const json_t *const sized = member_value(state, "bytes") ? state : counts;

    json_put_text(entry, "project", draft->project);
    json_put_text(entry, "agent", draft->agent);
    json_put_text(entry, "name", draft->name);
    json_put_text(entry, "checkout", checkout);
    json_put(entry, "age_seconds", json_integer(MAX(time(NULL) - draft->created, 0)));
    json_put(entry, "state", state_word(state));
    json_put(entry, "exit_status", exit_status_of(draft, state));
    json_put(entry, "bytes", state && sized ? json_unsigned(member_number(sized, "bytes")) : json_null());
    json_put(entry, "changes", counts ? json_incref(json_object_get(counts, "changes")) : json_null());
    json_put(entry, "error", counts ? json_null() : json_text(trouble));
    json_put(entry, "other_work", counts ? json_incref(json_object_get(counts, "other_work")) : json_array());
    return entry;
}

/* One draft's trouble doesn't hide the others. */
static void add_draft(const char *directory, const json_t *agents, json_t *drafts)
{
    AUTO_DRAFT draft = {0};
    struct error error;

    const int r = draft_open_directory(directory, &draft, &error);
    if (r < 0 && r != -EBUSY) {
        if (r != -ENOENT && r != -ENOTDIR)
            say("%s", error.text);
        return;
    }
    AUTO_FREE char *sandbox = draft_sandbox(&draft);
    const json_t *const agent = member_value(agents, draft.agent);
    const json_t *const state = member_value(member_value(agent, "states"), sandbox);
    const json_t *const costs = member_value(agent, "costs");
    AUTO_JSON json_t *counts = r == 0 ? counts_of(&draft, state, &error) : NULL;

    json_t *const entry = json_put(drafts, directory, describe(&draft, state, counts, error.text));
    json_put(entry, "cost", costs ? json_dollars(member_number(costs, sandbox)) : json_null());
}

/* Notes under its agent what to ask about the draft, and how old the oldest is. */
static void plan_question(const char *directory, json_t *agents)
{
    AUTO_DRAFT draft = {0};
    struct error ignored; /* add_draft() tells it */

    const int r = draft_open_directory(directory, &draft, &ignored);
    if (r < 0 && r != -EBUSY)
        return;
    AUTO_FREE char *sandbox = draft_sandbox(&draft);
    AUTO_JSON json_t *counts = counts_load(&draft);
    json_t *agent = member_value(agents, draft.agent);

    if (!agent) {
        agent = json_put(agents, draft.agent, json_object());
        json_put(agent, "stamps", json_object());
        json_put_number(agent, "since", draft.created);
    }
    json_put_text(member_value(agent, "stamps"), sandbox, counts ? member_text(counts, "stamp") : "-");
    json_put_number(agent, "since", MIN(draft.created, (int64_t)member_number(agent, "since")));
}

static void ask_agent(const char *name, json_t *agent)
{
    AUTO_STRINGS asked = {0};

    FOR_EACH_MEMBER (sandbox, stamp, member_value(agent, "stamps"))
        ADD_WORDS(&asked, sandbox, item_text(stamp));
    json_t *const states = states_ask(name, &asked);
    json_t *const costs = costs_ask(name, (int64_t)member_number(agent, "since"));
    json_put(agent, "states", states ? states : json_null());
    json_put(agent, "costs", costs ? costs : json_null());
}

static void add_row(const json_t *entry, struct strings *cells)
{
    const struct totals totals = totals_from(member_value(entry, "changes"));
    AUTO_FREE char *changes = totals_text(&totals);
    AUTO_FREE char *cost = amount_text(MEASURE_SPEND, member_dollars(entry, "cost"));
    AUTO_FREE char *size = rounded_bytes(member_number(entry, "bytes"));

    ADD_WORDS(cells, member_text(entry, "project"), member_text(entry, "agent"), member_text(entry, "name"));
    add_age(cells, (int64_t)member_number(entry, "age_seconds"));
    if (member_value(entry, "exit_status"))
        strings_addf(cells, "exited %" PRIu64, member_number(entry, "exit_status"));
    else
        strings_add(cells, member_value(entry, "state") ? member_text(entry, "state") : "-");
    strings_add(cells, member_value(entry, "cost") ? cost : "-");
    strings_add(cells, member_value(entry, "bytes") ? size : "-");

    if (member_value(entry, "error"))
        strings_addf(cells, "unknown: %s", member_text(entry, "error"));
    else if (item_count(member_value(entry, "other_work")))
        strings_addf(cells, "%s; other work, which diff names", changes);
    else
        strings_add(cells, changes);
}

static void print_table(const json_t *drafts)
{
    AUTO_STRINGS cells = {0};

    ADD_WORDS(&cells, "PROJECT", "AGENT", "NAME", "AGE", "STATE", "COST", "SIZE", "CHANGES");
    const size_t columns = cells.count;
    FOR_EACH_ITEM (entry, drafts)
        add_row(entry, &cells);
    print_columns(&cells, columns);
}

static int compare_drafts(const void *a, const void *b)
{
    static const char *const keys[] = {"project", "agent", "name"};
    int order = 0;

    for (size_t i = 0; i < ARRAY_SIZE(keys) && order == 0; i++)
        order = strcmp(member_text(*(json_t *const *)a, keys[i]), member_text(*(json_t *const *)b, keys[i]));
    return order;
}

static int list(bool json, struct error *error)
{
    AUTO_JSON json_t *report = must(json_object());
    AUTO_JSON json_t *agents = must(json_object());
    AUTO_JSON json_t *found = must(json_object());
    AUTO_STRINGS directories = {0};

    const int r = drafts_list(&directories, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (directory, directories.items, directories.count)
        plan_question(*directory, agents);
    FOR_EACH_MEMBER (name, agent, agents)
        ask_agent(name, agent);
    FOR_EACH_IN (directory, directories.items, directories.count)
        add_draft(*directory, agents, found);

    json_t *const drafts = json_put(report, "drafts", json_sorted_values(found, compare_drafts));
    if (json)
        print_json(report);
    else if (item_count(drafts))
        print_table(drafts);
    else if (geteuid() == 0 && getenv("SUDO_USER"))
        puts("root has no drafts; for your own, leave out sudo.");
    else
        puts("You have no drafts; agentdraft run AGENT, in a project, starts one.");
    return 0;
}

int command_list(int argc, char **argv)
{
    bool json = false;
    struct error error;

    if (!parse_arguments(argc, argv, (struct cli_option[]){{"--json", &json}, {0}}, NULL))
        return EXIT_USAGE;
    return conclude(list(json, &error), &error);
}
