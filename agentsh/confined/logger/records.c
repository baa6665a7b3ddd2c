#include "confined/logger/records.h"

#include "confined/logger/known_secrets.h"
#include "confined/logger/log_file.h"
#include "confined/logger/state.h"
#include "lib/base/deadline.h"

#include <sys/param.h>
#include <syslog.h>
#include <time.h>

static const struct {
    const char *name;
    int64_t burst, per_second;
} budgets[BUDGET_COUNT] = {
    [BUDGET_NONE] = {"logins", INT64_MAX, 0},         [BUDGET_COMMANDS] = {"commands", 4 << 20, 8192},
    [BUDGET_SYSCALLS] = {"syscalls", 64 << 10, 1024}, [BUDGET_NETWORK] = {"network", 512 << 10, 4096},
    [BUDGET_LIMITS] = {"limits", 16 << 10, 256},      [BUDGET_CONNECTIONS] = {"connections", 512 << 10, 4096},
    [BUDGET_REQUESTS] = {"requests", 4 << 20, 8192},  [BUDGET_PROGRAMS] = {"programs", 64 << 20, 32768},
    [BUDGET_TOOLS] = {"tools", 4 << 20, 8192},        [BUDGET_TRAFFIC] = {"traffic", 512 << 10, 4096},
    [BUDGET_ANSWERS] = {"answers", 512 << 10, 4096},
};

static bool has_room(enum audit_budget kind)
{
    struct budget_state *budget = &logger_state->budgets[kind];
    const int64_t seconds = (now_ms() - budget->spent_at_ms) / 1000;

    budget->spent_bytes = MAX(0, budget->spent_bytes - seconds * budgets[kind].per_second);
    budget->spent_at_ms += seconds * 1000;
    return budget->spent_bytes < budgets[kind].burst;
}

bool budget_admits(enum audit_budget budget)
{
    if (has_room(budget))
        return true;
    records_count_over_budget(budget, 1);
    return false;
}

uint32_t budgets_spent(void)
{
    uint32_t spent = 0;

    for (enum audit_budget budget = 0; budget < BUDGET_COUNT; budget++)
        if (!has_room(budget))
            spent |= 1U << budget;
    return spent;
}

json_t *record_new(enum audit_event event, const char *session)
{
    json_t *record = must(json_object());
    struct timespec now = {0};
    struct tm parts = {0};
    char seconds[32];

    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &parts);
    strftime(seconds, sizeof(seconds), "%FT%T", &parts);
    AUTO_FREE char *time = text_format("%s.%03ldZ", seconds, now.tv_nsec / 1000000);

    json_put_text(record, "time", time);
    json_put_text(record, "event", audit_events[event].name);
    json_put_text(record, "account", logged_account);
    if (*session)
        json_put_text(record, "session", session);
    return record;
}

void record_put_place(json_t *record, const struct draft_place *place)
{
    if (!place->draft[0])
        return;
    PUT_FIELD(record, "draft", place->draft);
    PUT_FIELD(record, "draft_owner", place->owner);
}

static char *line_of(json_t *record)
{
    AUTO_JSON json_t *owned = record;

    known_secrets_hide(owned);
    return json_line(owned);
}

int record_write(json_t *record, enum audit_budget budget)
{
    AUTO_FREE char *line = line_of(record);

    logger_state->budgets[budget].spent_bytes += (int64_t)strlen(line);
    const int r = log_file_append(line);
    if (r < 0) {
        records_count_lost(budget, 1);
        syslog(LOG_ERR, "can't write " AUDIT_LOG ": %s; the record: %s", strerror(-r), line);
    }
    return r;
}

int record_try(json_t *record)
{
    AUTO_FREE char *line = line_of(record);
    return log_file_append(line);
}

void records_count_lost(enum audit_budget budget, uint64_t count)
{
    logger_state->budgets[budget].lost += count;
    logger_state->ever_lost += count;
}

void records_count_over_budget(enum audit_budget budget, uint64_t count)
{
    logger_state->budgets[budget].over_budget += count;
}

static void report(enum audit_budget budget, uint64_t *count, const char *cause)
{
    if (!*count)
        return;

    json_t *record = record_new(EVENT_DROPPED, "");
    json_put_text(record, "kind", budgets[budget].name);
    json_put(record, "count", json_unsigned(*count));
    if (cause)
        json_put_text(record, "cause", cause);
    if (record_try(record) == 0)
        *count = 0;
}

void records_report_dropped(void)
{
    for (enum audit_budget budget = 0; budget < BUDGET_COUNT; budget++) {
        report(budget, &logger_state->budgets[budget].over_budget, NULL);
        report(budget, &logger_state->budgets[budget].lost, "lost");
    }
}
