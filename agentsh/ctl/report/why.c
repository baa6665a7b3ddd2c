/* agentctl why. */
#include "ctl/accounts/agents.h"
#include "ctl/common/cli.h"
#include "ctl/common/display.h"
#include "ctl/common/subcommands.h"
#include "ctl/report/audit_log.h"
#include "ctl/report/remedies.h"
#include "policy/values.h"

#include <inttypes.h>
#include <time.h>

#define DEFAULT_PERIOD "24h"
#define PROGRAMS_MAX 5

struct inquiry {
    const char *name, *period;
    time_t since;
    char since_text[32]; /* sorts as the records' times do */
    struct current_policy policy;
    json_object *groups; /* by the text of the remedy */
};

static void inquiry_free(struct inquiry *inquiry)
{
    current_policy_free(&inquiry->policy);
    json_object_put(inquiry->groups);
}

static void add_program(json_object *programs, const char *program)
{
    FOR_EACH_ITEM (known, programs)
        if (equal(json_object_get_string(known), program))
            return;
    if (*program && item_count(programs) < PROGRAMS_MAX)
        json_push(programs, json_text(program));
}

static void count_record(json_object *record, void *data)
{
    struct inquiry *inquiry = data;
    const char *time = member_text(record, "time");
    AUTO_JSON json_object *remedy =
        strcmp(time, inquiry->since_text) < 0 ? NULL : remedy_for(record, &inquiry->policy);
    if (!remedy)
        return;

    AUTO_FREE char *key = json_line(remedy);
    json_object *group = json_object_object_get(inquiry->groups, key);
    if (!group) {
        group = json_put(inquiry->groups, key, TAKE_POINTER(remedy));
        json_put(group, "programs", json_object_new_array());
    }
    json_put(group, "count",
             json_object_new_uint64(member_number(group, "count") + (member_number(record, "count") ?: 1)));
    json_put_text(group, "last", time);
    add_program(json_object_object_get(group, "programs"), member_text(record, "program"));
}

static int compare_last(const void *a, const void *b)
{
    return strcmp(member_text(*(json_object *const *)a, "last"),
                  member_text(*(json_object *const *)b, "last"));
}

static void print_group(json_object *group)
{
    json_object *add = json_object_object_get(group, "add");
    AUTO_FREE char *subject = quoted(member_text(group, "subject"));
    AUTO_FREE char *last = quoted(member_text(group, "last"));
    AUTO_FREE char *note = printable(member_text(group, "note"));
    const uint64_t count = member_number(group, "count");

    /* As comments, so that only the suggested lines count where this is pasted into a policy. */
    printf("\n# %s %s: %" PRIu64 " time%s, last at %s\n", member_text(group, "kind"), subject, count,
           count == 1 ? "" : "s", last);
    FOR_EACH_ITEM (program, json_object_object_get(group, "programs")) {
        AUTO_FREE char *path = quoted(json_object_get_string(program));
        printf("#   program %s\n", path);
    }
    FOR_EACH_ITEM (setting, json_object_object_get(group, "remove"))
        printf("#   remove \"%s\" at %s\n", member_text(setting, "line"), member_text(setting, "origin"));
    if (*note)
        printf("#   %s\n", note);
    if (*member_text(group, "command"))
        printf("#   or at once: %s\n", member_text(group, "command"));
    if (add)
        printf("[%s]\n%s\n", member_text(add, "section"), member_text(add, "line"));
}

static void print_report(const struct inquiry *inquiry, bool json)
{
    AUTO_JSON json_object *report = must(json_object_new_object());

    json_put_text(report, "account", inquiry->name);
    json_put_text(report, "since", inquiry->since_text);
    json_object *refusals = json_put(report, "refusals", json_object_new_array());
    json_object_object_foreach (inquiry->groups, key, value) {
        (void)key;
        json_push(refusals, json_object_get(value));
    }
    json_object_array_sort(refusals, compare_last);

    if (json) {
        print_json(report);
        return;
    }
    if (item_count(refusals))
        printf("# Refused to %s in the last %s. Add a line to " ACCOUNTS_DIR
               "/%s.conf only if you mean to allow it.\n",
               inquiry->name, inquiry->period, inquiry->name);
    else
        printf("# Nothing was refused to %s in the last %s.\n", inquiry->name, inquiry->period);
    FOR_EACH_ITEM (group, refusals)
        print_group(group);
}

static int inquire(struct inquiry *inquiry, struct error *error)
{
    CLEANUP(audit_files_free) struct audit_files files = {0};
    struct tm parts = {0};

    int r = require_root(error);
    if (r < 0)
        return r;

    r = require_agent(inquiry->name, error);
    if (r < 0)
        return r;

    r = audit_files_open(&files, error);
    if (r < 0)
        return r;

    r = current_policy_load(inquiry->name, &inquiry->policy, error);
    if (r < 0)
        return fail(error, -r, "every login of %s is refused: %s", inquiry->name, error->text);

    gmtime_r(&inquiry->since, &parts);
    strftime(inquiry->since_text, sizeof(inquiry->since_text), "%FT%T.000Z", &parts);
    FOR_EACH_IN (file, files.files, files.count) {
        if (r < 0 || file->status.st_mtime < inquiry->since)
            continue;
        r = audit_file_skip_to_time(file, inquiry->since_text, error);
        if (r == 0)
            r = audit_file_read(file, inquiry->name, count_record, inquiry, error);
    }
    return r;
}

int command_why(int argc, char **argv)
{
    CLEANUP(inquiry_free) struct inquiry inquiry = {.name = "", .groups = must(json_object_new_object())};
    uint64_t seconds = 0;
    bool json = false;
    struct error error;

    if (!parse_arguments(argc, argv,
                         (struct cli_option[]){{"--json", &json}, {"--since", NULL, &inquiry.period}, {0}},
                         (struct cli_operand[]){{"NAME", &inquiry.name}, {0}}))
        return EXIT_USAGE;
    inquiry.period = inquiry.period ?: DEFAULT_PERIOD;
    if (parse_duration(inquiry.period, &seconds, &error) < 0)
        return usage_error("--since: %s", error.text);
    inquiry.since = time(NULL) - (time_t)seconds;

    const int r = inquire(&inquiry, &error);
    if (r == 0)
        print_report(&inquiry, json);
    return exit_status(r, &error);
}
