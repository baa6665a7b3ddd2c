/* agentctl usage. */
#include "agentctl/common/keeper_client.h"
#include "agentctl/common/subcommands.h"
#include "agentctl/report/reading_rights.h"
#include "lib/audit/reading/draft_choice.h"
#include "lib/audit/reading/log_query.h"
#include "lib/audit/remedies/current_policy.h"
#include "lib/audit/spending/charge_json.h"
#include "lib/audit/spending/ledger.h"
#include "lib/base/account.h"
#include "lib/cli/cli.h"
#include "lib/cli/display.h"
#include "lib/cli/times.h"
#include "lib/policy/budgets.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

#define DEFAULT_PERIOD "30d"

struct sums {
    time_t now, since;
    const char *draft;
    struct budget budgets[MEASURE_COUNT];
    uint64_t used[MEASURE_COUNT];
    json_t *rows, *total;
};

static void sums_free(struct sums *sums)
{
    json_decref(sums->rows);
    json_decref(sums->total);
}

static json_t *row_for(struct sums *sums, const struct ledger_entry *entry)
{
    const time_t moment = entry->time;
    struct tm parts = {0};
    char day[32];

    localtime_r(&moment, &parts);
    strftime(day, sizeof(day), "%F", &parts);
    AUTO_JSON json_t *name = must(json_object());
    json_put_text(name, "day", day);
    json_put_text(name, "model", entry->charge.model);
    json_put_text(name, "draft", entry->draft);

    AUTO_FREE char *key = json_compact(name);
    json_t *row = member_value(sums->rows, key);
    return row ? row : json_put(sums->rows, key, TAKE_POINTER(name));
}

static void count_entry(const struct ledger_entry *entry, size_t place, void *data)
{
    struct sums *sums = data;
    (void)place;

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (entry->time >= sums->now - (time_t)sums->budgets[measure].seconds)
            sums->used[measure] += charge_amount(&entry->charge, measure);
    if (entry->time < sums->since || !draft_is_picked(entry->draft, sums->draft))
        return;
    charge_add_to(row_for(sums, entry), &entry->charge);
    charge_add_to(sums->total, &entry->charge);
}

static int read_ledger(const char *account, struct sums *sums, struct error *error)
{
    AUTO_FREE char *path = text_format(LEDGER_FILE, account);
    time_t earliest = sums->since;

    FOR_EACH (budget, sums->budgets)
        earliest = MIN(earliest, sums->now - (time_t)budget->seconds);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return errno == ENOENT ? 0 : fail_errno(error, "%s", path);

    const long r = ledger_read(file, earliest, count_entry, sums, error);
    if (r < 0)
        return fail(
            error, (int)-r,
            "%s: %s. Restore it from a backup, or move it away to count from zero; until then, requests "
            "to models that depend on it are refused",
            path, error->text);
    return 0;
}

static int compare_rows(const void *a, const void *b)
{
    static const char *const keys[] = {"day", "model", "draft"};

    FOR_EACH (key, keys) {
        const int order =
            strcmp(member_text(*(json_t *const *)a, *key), member_text(*(json_t *const *)b, *key));
        if (order != 0)
            return order;
    }
    return 0;
}

static uint64_t left_of(const struct sums *sums, enum measure measure)
{
    const uint64_t amount = sums->budgets[measure].amount;
    return amount - MIN(amount, sums->used[measure]);
}

static void print_as_json(const struct log_query *query, const struct sums *sums)
{
    AUTO_JSON json_t *report = must(json_object());

    json_put_text(report, "account", query->account);
    json_put_text(report, "since", query->since);
    json_put(report, "rows", json_sorted_values(sums->rows, compare_rows));
    json_put(report, "total", json_incref(sums->total));
    json_t *limits = json_put(report, "limits", json_object());
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        json_t *(*const number)(uint64_t) = measure == MEASURE_SPEND ? json_dollars : json_unsigned;
        if (!sums->budgets[measure].seconds)
            continue;
        json_t *limit = json_put(limits, MEASURE_NAMES[measure], json_object());
        json_put(limit, "amount", number(sums->budgets[measure].amount));
        json_put(limit, "seconds", json_unsigned(sums->budgets[measure].seconds));
        json_put(limit, "used", number(sums->used[measure]));
        json_put(limit, "left", number(left_of(sums, measure)));
    }
    print_json(report);
}

static void add_count(struct strings *cells, uint64_t count)
{
    AUTO_FREE char *text = amount_text(MEASURE_TOKENS, count);
    strings_addf(cells, "%.*s", (int)strcspn(text, " "), text);
}

static void add_row(struct strings *cells, const char *day, const json_t *row, bool shows_drafts)
{
    const struct charge sum = charge_from(row);
    AUTO_FREE char *cost = amount_text(MEASURE_SPEND, sum.cost);

    strings_add(cells, day);
    strings_add(cells, member_text(row, "model"));
    if (shows_drafts)
        strings_add(cells, member_text(row, "draft"));
    strings_addf(cells, "%" PRIu64, member_number(row, "requests"));
    add_count(cells, sum.units.of[UNIT_INPUT]);
    add_count(cells, sum.units.of[UNIT_CACHE_READ]);
    add_count(cells, sum.units.of[UNIT_CACHE_WRITE] + sum.units.of[UNIT_CACHE_WRITE_1H]);
    add_count(cells, sum.units.of[UNIT_OUTPUT]);
    strings_addf(cells, "%s%s%s", cost, sum.is_unpriced ? " *" : "", sum.is_unmeasured ? " +" : "");
}

static void print_table(const struct sums *sums)
{
    static const char *const headings[] = {"DAY",        "MODEL",       "DRAFT",  "REQUESTS", "INPUT",
                                           "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"};
    AUTO_JSON json_t *rows = json_sorted_values(sums->rows, compare_rows);
    CLEANUP(strings_free) struct strings cells = {0};
    bool shows_drafts = false;

    FOR_EACH_ITEM (row, rows)
        shows_drafts |= *member_text(row, "draft") != '\0';
    FOR_EACH (heading, headings)
        if (shows_drafts || !equal(*heading, "DRAFT"))
            strings_add(&cells, *heading);
    const size_t columns = cells.count;
    FOR_EACH_ITEM (row, rows)
        add_row(&cells, member_text(row, "day"), row, shows_drafts);
    add_row(&cells, "total", sums->total, shows_drafts);
    print_columns(&cells, columns);

    if (member_number(sums->total, "unpriced"))
        printf("* %" PRIu64 " had no price, and count at the dearest that their service has.\n",
               member_number(sums->total, "unpriced"));
    if (member_number(sums->total, "unmeasured"))
        printf("+ %" PRIu64 " have told no usage, and count as the most that they could use.\n",
               member_number(sums->total, "unmeasured"));
}

static bool has_outdated_sessions(const char *account)
{
    AUTO_JSON json_t *status = NULL;
    struct error ignored; /* the figures stand without it */

    if (!account_name_valid(account) || sessions_status(account, &status, &ignored) < 0)
        return false;
    FOR_EACH_ITEM (session, member_value(status, "sessions"))
        if (member_flag(session, "outdated"))
            return true;
    return false;
}

static void print_as_text(const char *account, const struct sums *sums, bool is_outdated)
{
    AUTO_FREE char *since = moment_text(sums->since);

    if (json_object_size(sums->rows))
        print_table(sums);
    else if (sums->draft)
        printf("In no draft called %s has %s used a model since %s.\n", sums->draft, account, since);
    else
        printf("%s has used no model since %s.\n", account, since);

    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (!sums->budgets[measure].seconds)
            continue;
        AUTO_FREE char *budget = budget_text(measure, &sums->budgets[measure]);
        AUTO_FREE char *used = amount_text(measure, sums->used[measure]);
        AUTO_FREE char *left = amount_text(measure, left_of(sums, measure));
        printf("%s = %s: %s used, %s left\n", MEASURE_NAMES[measure], budget, used, left);
    }
    if (is_outdated)
        printf("Sessions from before the policy's last change get its budgets only by agentctl reload %s.\n",
               account);
}

static int sum_up(const char *account, struct sums *sums, struct error *error)
{
    CLEANUP(current_policy_free) struct current_policy current = {0};

    const int r = begin_report(account, NULL, error);
    if (r < 0)
        return r;

    /* What has been spent is worth knowing even then. */
    if (current_policy_load(account, &current, error) < 0)
        complain("warning: the budgets are unknown: %s", error->text);
    else
        budgets_of(&current.policy, sums->budgets);
    charge_add_to(sums->total, NULL);
    return read_ledger(account, sums, error);
}

int command_usage(int argc, char **argv)
{
    struct log_query query = {.account = ""};
    const char *period = NULL;
    bool json = false;
    struct error error;

    if (!parse_arguments(
            argc, argv,
            (struct cli_option[]){
                {"--json", &json}, {"--since", NULL, &period}, {"--draft", NULL, &query.draft}, {0}},
            (struct cli_operand[]){{"NAME", &query.account}, {0}}))
        return EXIT_USAGE;
    if (log_query_since(&query, period ? period : DEFAULT_PERIOD, &error) < 0)
        return usage_error("--since: %s", error.text);

    CLEANUP(sums_free)
    struct sums sums = {time(NULL), log_time_parse(query.since), query.draft, .rows = must(json_object()),
                        .total = must(json_object())};
    /* First, as a report gives up root. */
    const bool is_outdated = !json && has_outdated_sessions(query.account);
    const int r = sum_up(query.account, &sums, &error);
    if (r == 0 && json)
        print_as_json(&query, &sums);
    else if (r == 0)
        print_as_text(query.account, &sums, is_outdated);
    return exit_status(r, &error);
}
