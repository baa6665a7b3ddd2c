#include "root/keeper/core/logging.h"

#include "lib/base/deadline.h"
#include "root/keeper/core/helpers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/random.h>

#define STALL_MS 5000
#define RESTART_MS 20    /* between two starts */
#define FAILED_MS 500    /* after one that didn't work */
#define UNKILLABLE_MAX 8 /* loggers that wait for a disk or a filesystem's server */
#define LOSSES_AT 1024   /* in the account's lock file, past what another release may have left there */
#define IN_FLIGHT_MAX 16
/* Beyond these, entries are only counted: those with a budget, and then all records but a login's start and
 * end. */
#define BUDGETED_MAX 512
#define QUEUED_MAX 2048

struct pending {
    TAILQ_ENTRY(pending) link;
    struct log_entry entry;
    int fds[ENTRY_FDS_MAX];
    size_t fd_count;
    log_callback *on_done;
    void *owner;
    bool is_patient;
};
TAILQ_HEAD(pendings, pending);

/* The first `in_flight` of the queue have been sent. What stands has its receipt, and is for the next logger.
 */
static struct pendings queue = TAILQ_HEAD_INITIALIZER(queue), standing = TAILQ_HEAD_INITIALIZER(standing);
static size_t queued, in_flight;
static uint64_t lost[BUDGET_COUNT];
static uint32_t spent_budgets;

static struct helper *logger;
static struct event *stall_timer, *restart_timer;
static int64_t started_ms;
static bool is_stalled, has_refused;
static char *keeper_number;
static int secrets = -1;
static void (*pass_notice_on)(const struct notice *notice);

static void call_back(struct pending *pending, int result, const struct error *why)
{
    log_callback *const on_done = TAKE_POINTER(pending->on_done);
    if (on_done)
        on_done(pending->owner, result, why);
}

static void pending_free(struct pending *pending)
{
    FOR_EACH_IN (fd, pending->fds, pending->fd_count)
        close_fd(fd);
    free(pending);
}

static void send_more(void)
{
    struct pending *pending;
    size_t place = 0;

    TAILQ_FOREACH (pending, &queue, link) {
        if (place++ < in_flight)
            continue;

        struct message message = {MESSAGE_LOG_ENTRY, &pending->entry, sizeof(pending->entry),
                                  .fd_count = pending->fd_count};
        memcpy(message.fds, pending->fds, sizeof(pending->fds));
        /* A receipt, the logger's end or the stall timer brings us here again. */
        if (in_flight == IN_FLIGHT_MAX || helper_send(logger, &message) < 0)
            break;
        in_flight++;
    }
    if (queued && !evtimer_pending(stall_timer, NULL))
        timer_set(stall_timer, STALL_MS);
}

static struct pending *enqueue(const struct log_entry *entry)
{
    static uint64_t last_serial;
    struct pending *pending = must(calloc(1, sizeof(*pending)));

    pending->entry = *entry;
    pending->entry.serial = ++last_serial;
    pending->entry.made_ms = now_ms();
    TAILQ_INSERT_TAIL(&queue, pending, link);
    queued++;
    return pending;
}

static void enqueue_losses(void)
{
    for (enum audit_budget budget = 0; budget < BUDGET_COUNT && queued < BUDGETED_MAX; budget++) {
        if (lost[budget])
            enqueue(&(struct log_entry){.kind = ENTRY_LOST, .budget = budget, .lost = lost[budget]});
        lost[budget] = 0;
    }
}

static void forget_gateway(uint64_t number)
{
    struct pending *pending;

    TAILQ_FOREACH (pending, &standing, link)
        if (pending->entry.kind == ENTRY_GATEWAY && pending->entry.gateway == number) {
            TAILQ_REMOVE(&standing, pending, link);
            pending_free(pending);
            return;
        }
}

static void take_receipt(const struct log_receipt *receipt)
{
    struct pending *pending = TAILQ_FIRST(&queue);
    struct error why = {""};

    if (!in_flight || receipt->result > 0) {
        helper_kill(logger);
        return;
    }
    TAILQ_REMOVE(&queue, pending, link);
    queued--;
    in_flight--;
    is_stalled = false;
    spent_budgets = receipt->spent_budgets;
    event_del(stall_timer);

    if (receipt->result < 0)
        error_set(&why, -receipt->result, "can't write " AUDIT_LOG);
    call_back(pending, receipt->result, &why);

    if (pending->entry.kind == ENTRY_GATEWAY_END)
        forget_gateway(pending->entry.gateway);
    if (pending->entry.kind == ENTRY_GATEWAY || pending->entry.kind == ENTRY_PROGRAMS)
        TAILQ_INSERT_HEAD(&standing, pending, link);
    else
        pending_free(pending);
    enqueue_losses();
    send_more();
}

static void on_message(void *unused, struct message *message)
{
    (void)unused;
    if (message->type == MESSAGE_NOTICE)
        pass_notice_on(message->body);
    else
        take_receipt(message->body);
}

/* Their entries stay, for a logger that works. */
static void release_waiters(int result, const struct error *why, bool even_patient)
{
    struct pending *pending;

    is_stalled = true;
    TAILQ_FOREACH (pending, &queue, link)
        if (even_patient || !pending->is_patient)
            call_back(pending, result, why);
    review_soon();
}

static void on_refusal(void *unused, const char *text)
{
    struct error why;
    (void)unused;

    has_refused = true;
    error_set(&why, 0, "can't write " AUDIT_LOG ", as the logger can't start: %s", text);
    release_waiters(-EIO, &why, true);
}

static void restart_soon(void)
{
    const int64_t wait_ms = started_ms + (has_refused ? FAILED_MS : RESTART_MS) - now_ms();

    in_flight = 0;
    timer_set(restart_timer, wait_ms > 0 ? (uint64_t)wait_ms : 0);
}

static void on_logger_end(void *unused, int result, const struct error *why)
{
    (void)unused, (void)result, (void)why;
    restart_soon();
}

/* agentsh/confined/logger/main.c describes the arguments. */
static void start_logger(int fd, short what, void *data)
{
    const struct job job = {.program = PROGRAM_LOGGER,
                            .arguments = (const char *[]){account_name, keeper_number, NULL},
                            .fds = &secrets,
                            .fd_count = 1,
                            .on_message = on_message,
                            .on_refusal = on_refusal,
                            .on_end = on_logger_end};
    struct error error = {"the last ones are stuck, and can't be killed"};
    (void)fd, (void)what, (void)data;

    started_ms = now_ms();
    has_refused = false;
    if (helpers_running(PROGRAM_LOGGER) >= UNKILLABLE_MAX || helper_start(&job, &logger, &error) < 0) {
        on_refusal(NULL, error.text);
        restart_soon();
        return;
    }

    for (struct pending *pending; (pending = TAILQ_FIRST(&standing));) {
        TAILQ_REMOVE(&standing, pending, link);
        TAILQ_INSERT_HEAD(&queue, pending, link);
        queued++;
    }
    send_more();
}

static void on_stall(int fd, short what, void *data)
{
    (void)fd, (void)what, (void)data;

    if (logger) {
        helper_kill(logger);
        helper_disown(logger);
        restart_soon();
    }
    release_waiters(-ETIMEDOUT, &(struct error){"the logger is stuck"}, false);
}

int log_open(void (*on_notice)(const struct notice *notice), struct error *error)
{
    uint64_t number = 0;

    pass_notice_on = on_notice;
    secrets = memfd_create("secrets", MFD_CLOEXEC);
    if (secrets < 0 || getrandom(&number, sizeof(number), 0) < 0)
        return fail_errno(error, "the keeper can't prepare its logger");
    keeper_number = text_format("%" PRIu64, number);
    if (pread(KEEPER_LOCK, lost, sizeof(lost), LOSSES_AT) != sizeof(lost))
        memset(lost, 0, sizeof(lost));
    if (ftruncate(KEEPER_LOCK, 0) < 0)
        return fail_errno(error, "the keeper can't empty its lock");
    stall_timer = timer_new(on_stall, NULL);
    restart_timer = timer_new(start_logger, NULL);
    start_logger(-1, 0, NULL);
    return 0;
}

void log_close(void)
{
    static const uint64_t none[BUDGET_COUNT];
    const struct pending *pending;

    TAILQ_FOREACH (pending, &queue, link) {
        if (pending->entry.kind == ENTRY_RECORD)
            lost[pending->entry.budget]++;
        else if (pending->entry.kind == ENTRY_LOST)
            lost[pending->entry.budget] += pending->entry.lost;
    }
    /* There is nobody left to tell of a failure. */
    if (memcmp(lost, none, sizeof(lost)) != 0)
        TEMP_FAILURE_RETRY(pwrite(KEEPER_LOCK, lost, sizeof(lost), LOSSES_AT));
}

struct log_entry log_record(enum audit_event event, enum audit_budget budget, const char *session)
{
    struct log_entry entry;

    memset(&entry, 0, sizeof(entry)); /* all of the union, so that nothing of the keeper's stack goes along */
    entry.kind = ENTRY_RECORD;
    entry.event = event;
    entry.budget = budget;
    if (session)
        SET_TEXT(entry.session, session);
    return entry;
}

static bool has_room_for(const struct log_entry *entry)
{
    switch (entry->kind) {
    case ENTRY_RECORD:
        if (entry->event == EVENT_SESSION_END)
            return true;
        return queued < (entry->budget == BUDGET_NONE ? QUEUED_MAX : BUDGETED_MAX);
    case ENTRY_SYSLOG:
    case ENTRY_TICK:
    case ENTRY_NOTICE_GIVEN:
        return queued < BUDGETED_MAX;
    default:
        return true;
    }
}

static int copy_fds(const struct log_options *options, int out[ENTRY_FDS_MAX])
{
    for (size_t i = 0; i < options->fd_count; i++) {
        out[i] = fcntl(options->fds[i], F_DUPFD_CLOEXEC, 0);
        if (out[i] >= 0)
            continue;
        const int r = negative_errno();
        while (i--)
            close(out[i]);
        return r;
    }
    return 0;
}

int log_send(const struct log_entry *entry, const struct log_options *options)
{
    static const struct log_options none;
    int fds[ENTRY_FDS_MAX] = {0};
    struct error why;

    if (!options)
        options = &none;
    const int r = has_room_for(entry) ? copy_fds(options, fds) : -ENOBUFS;
    if (r < 0) {
        if (entry->kind == ENTRY_RECORD)
            log_count_lost(entry->budget);
        error_set(&why, -r, "can't reach the logger of " AUDIT_LOG);
        if (options->on_done)
            options->on_done(options->owner, r, &why);
        return r;
    }

    enqueue_losses();
    struct pending *pending = enqueue(entry);
    memcpy(pending->fds, fds, sizeof(fds));
    pending->fd_count = options->fd_count;
    pending->on_done = options->on_done;
    pending->owner = options->owner;
    pending->is_patient = options->is_patient;
    send_more();
    if (is_stalled && !pending->is_patient)
        call_back(pending, -ETIMEDOUT, &(struct error){"the logger is stuck"});
    return 0;
}

void log_forget(const void *owner)
{
    struct pending *pending;

    TAILQ_FOREACH (pending, &queue, link)
        if (pending->owner == owner)
            pending->on_done = NULL;
}

void log_count_lost(enum audit_budget budget)
{
    lost[budget]++;
}

bool log_budget_is_spent(enum audit_budget budget)
{
    return is_stalled || (spent_budgets & 1U << budget);
}

void log_note(int priority, enum audit_budget budget, const char *format, ...)
{
    struct log_entry entry = log_record(0, budget, NULL);
    va_list arguments;

    entry.kind = ENTRY_SYSLOG;
    entry.note.priority = priority;
    va_start(arguments, format);
    vsnprintf(entry.note.text.text, sizeof(entry.note.text.text), format, arguments);
    va_end(arguments);
    log_send(&entry, NULL);
}

void log_change(const char *kind, const char *which, const char *before, const char *after)
{
    AUTO_FREE char *mark = text_format(DEBUG_MARK_FILE, account_name);

    if (access(mark, F_OK) == 0)
        log_note(LOG_INFO, BUDGET_NONE, "%s: %s %s: %s -> %s", account_name, kind, which, before, after);
}

void log_tick(void)
{
    const struct pending *last = TAILQ_LAST(&queue, pendings);

    if (!last || last->entry.kind != ENTRY_TICK)
        log_send(&(struct log_entry){.kind = ENTRY_TICK}, NULL);
}

bool log_is_drained(void)
{
    return queued == 0;
}

bool log_has_failed(void)
{
    return has_refused;
}

bool log_owes_an_end(void)
{
    const struct pending *pending;

    TAILQ_FOREACH (pending, &queue, link)
        if (pending->entry.kind == ENTRY_RECORD && pending->entry.event == EVENT_SESSION_END)
            return true;
    return false;
}

int log_secrets_file(void)
{
    return secrets;
}
