/*
 * The keeper runs `logger ACCOUNT KEEPER`, where KEEPER is a number that no other keeper has. This writes the
 * audit log, and so reads all that the agent and the gateways say, without any privilege.
 *
 * It may end at any moment. The keeper then starts another, and sends again what has had no receipt.
 */
#include "confined/logger/gateway_reports.h"
#include "confined/logger/keeper_records.h"
#include "confined/logger/known_secrets.h"
#include "confined/logger/ledger_file.h"
#include "confined/logger/log_file.h"
#include "confined/logger/open_sessions.h"
#include "confined/logger/program_ring.h"
#include "confined/logger/records.h"
#include "confined/logger/state.h"
#include "lib/base/account.h"
#include "lib/base/helper.h"
#include "lib/confine/confinement.h"

#include <signal.h>
#include <sys/prctl.h>
#include <syslog.h>
#include <time.h>

#define TRIES_MAX 3

static const struct confinement confinement = {
    .outlives_parent = true, /* to log the end of a dead keeper's sessions */
    .calls = (const char *const[]){"poll", "ppoll", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait",
                                   "sendmsg", "recvmsg", "sendto", "shutdown", "lseek", "_llseek", "fstat",
                                   "newfstatat", "readlink", "readlinkat", "getpid", "getrandom", NULL},
    .narrow_calls = MAY_MAP_MEMORY | MAY_READ_BPF_MAPS,
};

static struct event_base *loop;

/* With a session's id, so that whoever reads of its end has then read all that came before. */
static void catch_up(const char *session)
{
    program_ring_catch_up();
    gateway_reports_catch_up(session);
    records_report_dropped();
    open_sessions_catch_up();
}

static int log_entry(const struct log_entry *entry, const struct message *message)
{
    if (entry->kind == ENTRY_RECORD) {
        if (entry->event == EVENT_SESSION_END)
            catch_up(entry->session);
        return keeper_record(entry, message);
    }

    if (entry->kind == ENTRY_LOST)
        records_count_lost(entry->budget, entry->lost);
    else if (budget_admits(entry->budget))
        syslog(entry->note.priority, "%s", entry->note.text.text);
    return 0;
}

/* An entry comes again if its logger ended before the receipt. One that keeps ending loggers is given up. */
static int log_entry_once(const struct log_entry *entry, const struct message *message)
{
    if (entry->serial <= logger_state->done_serial)
        return entry->serial == logger_state->done_serial ? logger_state->done_result : 0;
    if (entry->kind == ENTRY_RECORD && entry->event == EVENT_SESSION_START)
        log_file_renew_if_failing(entry->made_ms);

    if (logger_state->begun_serial != entry->serial)
        logger_state->tries = 0;
    logger_state->begun_serial = entry->serial;
    if (logger_state->tries++ < (entry_reads_memory(entry) ? 1 : TRIES_MAX)) {
        logger_state->done_result = log_entry(entry, message);
    } else {
        records_count_lost(entry->budget, 1);
        logger_state->done_result = -ETIMEDOUT;
    }
    logger_state->done_serial = entry->serial;
    return logger_state->done_result;
}

static int take_entry(const struct log_entry *entry, struct message *message)
{
    switch (entry->kind) {
    case ENTRY_RECORD:
    case ENTRY_LOST:
    case ENTRY_SYSLOG:
        return log_entry_once(entry, message);
    case ENTRY_TICK:
        catch_up(NULL);
        return 0;
    case ENTRY_PROGRAMS:
        return program_ring_open(loop, message);
    case ENTRY_GATEWAY:
        gateway_reports_begin(loop, entry, message);
        return 0;
    case ENTRY_GATEWAY_END:
        gateway_reports_end(entry->gateway);
        return 0;
    case ENTRY_NOTICE_GIVEN:
        gateway_reports_confirm(entry->notice);
        return 0;
    }
    return -EINVAL;
}

static void on_keeper_message(int fd, short what, void *data)
{
    struct log_entry entry;
    CLEANUP(message_close_fds) struct message message = {.body = &entry, .size = sizeof(entry)};
    (void)what, (void)data;

    log_file_renew_if_stale();
    const int r = message_receive(fd, &message, 0);
    if (r == -ECONNRESET) {
        open_sessions_abandon();
        catch_up("");
        _exit(EXIT_SUCCESS);
    }
    if (r < 0 || message.type != MESSAGE_LOG_ENTRY || message.size != sizeof(entry))
        _exit(EXIT_FAILURE);

    struct log_receipt receipt = {.result = take_entry(&entry, &message)};
    if (entry.kind == ENTRY_PROGRAMS && receipt.result < 0) {
        struct error error;
        _exit(helper_refuse(fail_with(&error, receipt.result, "can't read the ring of [audit] programs"),
                            &error));
    }
    receipt.spent_budgets = budgets_spent();
    /* A keeper that has gone has still left entries to read. One that is there would wait in vain. */
    const int sent = message_send(fd, &(struct message){MESSAGE_LOG_RECEIPT, &receipt, sizeof(receipt)});
    if (sent < 0 && sent != -EPIPE && sent != -ECONNRESET)
        _exit(EXIT_FAILURE);
}

static int serve(uint64_t keeper, struct error *error)
{
    static const int ignored[] = {SIGTERM, SIGINT, SIGHUP, SIGPIPE};
    bool is_new_keeper = false;

    /* At a shutdown the keeper has yet to end the sessions. */
    FOR_EACH (number, ignored)
        signal(*number, SIG_IGN);
    openlog("agentsh", LOG_PID | LOG_NDELAY, LOG_AUTHPRIV);
    tzset();

    int r = state_open(keeper, &is_new_keeper, error);
    if (r < 0)
        return r;

    log_file_open();
    AUTO_FREE char *ledger = text_format(LEDGER_FILE, logged_account);
    ledger_file_open(ledger);
    loop = event_base_new();
    if (!loop)
        return fail_errno(error, "can't start its event loop");

    r = confine(&confinement, error);
    if (r < 0)
        return r;

    r = known_secrets_open(LOGGER_SECRETS);
    if (r < 0)
        return fail_with(error, r, "can't keep the secrets out of the log");

    if (logger_state->has_report_in_hand)
        records_count_lost(BUDGET_REQUESTS, 1);
    logger_state->has_report_in_hand = false;
    open_sessions_load(is_new_keeper);
    logger_state->keeper = keeper;
    open_sessions_catch_up();

    struct event *channel =
        must(event_new(loop, HELPER_CHANNEL, EV_READ | EV_PERSIST, on_keeper_message, NULL));
    if (event_add(channel, NULL) == 0)
        event_base_dispatch(loop);
    return fail_errno(error, "its event loop failed");
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc != 3 || !account_name_valid(argv[1])) {
        fputs("logger: only the keeper starts this program\n", stderr);
        return 2;
    }
    (void)prctl(PR_SET_NAME, "agentsh-logger");
    logged_account = argv[1];
    return helper_refuse(serve(strtoull(argv[2], NULL, 10), &error), &error);
}
