/*
 * The input is one of datagrams.h, which a gateway sends to the logger. Then the same bytes are what a
 * gateway has left in its files, a process's arguments, and its memory.
 */
#include "confined/logger/gateway_reports.h"
#include "confined/logger/keeper_records.h"
#include "confined/logger/state.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/question_protocol.h"

#include "datagrams.h"

#include <ctype.h>
#include <sys/mman.h>

static json_t *logged;

/* The linker puts this in place of the log. */
int __wrap_log_file_append(const char *line);

int __wrap_log_file_append(const char *line)
{
    for (const char *c = line; c[1]; c++)
        assert(!iscntrl((unsigned char)*c));
    json_decref(logged);
    logged = json_parse(line);
    assert(equal(member_text(logged, "account"), "bot") && equal(member_text(logged, "session"), "1"));
    return 0;
}

/* The record holds that field of the message, and nothing from beyond it. */
static void assert_logged(const char *key, const char *field, size_t size)
{
    AUTO_JSON json_t *expected = json_lossy(field, strnlen(field, size));
    json_t *found = member_value(logged, key);
    assert(found ? json_equal(found, expected) : !*field);
}
#define ASSERT_LOGGED(report, field) assert_logged(#field, (report)->field, sizeof((report)->field))

static int file_of(const void *data, size_t size)
{
    const int file = memfd_create("input", 0);
    assert(file >= 0 && write_all(file, data, size) == 0);
    return file;
}

static void run_gateway(int reports, const void *files, size_t size)
{
    static struct event_base *loop;
    struct message message = {.fds = {reports, file_of(files, size), file_of(files, size)}, 3};

    if (!loop)
        loop = must(event_base_new());
    gateway_reports_begin(loop, &(struct log_entry){.session = "1", .gateway = 1}, &message);
    gateway_reports_end(1);
}

static void check_report(struct datagram *datagram)
{
    CLEANUP(assert_no_fd_kept) struct link link = deliver(datagram);
    const struct network_decision *decision = &datagram->content.decision;
    const struct request_decision *request = &datagram->content.request;

    json_decref(TAKE_POINTER(logged));
    run_gateway(take_fd(&link.theirs), "", 0);
    const bool is_request = is(datagram, MESSAGE_REQUEST, sizeof(*request));
    assert(!!logged == (is_request || is(datagram, MESSAGE_NETWORK_DECISION, sizeof(*decision))));
    if (is_request) {
        ASSERT_LOGGED(request, method);
        ASSERT_LOGGED(request, path);
        ASSERT_LOGGED(request, reason);
    } else if (logged) {
        ASSERT_LOGGED(decision, host);
        ASSERT_LOGGED(decision, address);
        ASSERT_LOGGED(decision, reason);
    }
}

static void check_answer(struct datagram *datagram)
{
    CLEANUP(assert_no_fd_kept) struct link link = deliver(datagram);
    struct answer_report report;

    memcpy(&report, datagram->content.bytes, sizeof(report));
    json_decref(TAKE_POINTER(logged));
    run_gateway(take_fd(&link.theirs), "", 0);
    assert(!!logged == (report.answer < ANSWER_COUNT));
    if (logged) {
        ASSERT_LOGGED(&report, host);
        ASSERT_LOGGED(&report, by);
    }
}

static void check_agents_word(const uint8_t *data, size_t size)
{
    struct tool_report report = {0};
    memcpy(&report, data, MIN(size, sizeof(report)));
    CLEANUP(message_close_fds) struct message arguments = {.fds = {file_of(data, size)}, 1};
    CLEANUP(message_close_fds) struct message memory = {.fds = {file_of(&report, sizeof(report))}, 1};

    assert(keeper_record(&(struct log_entry){.event = EVENT_COMMAND, .session = "1"}, &arguments) == 0);
    assert(member_flag(logged, "truncated") == (size >= COMMAND_REPORT_MAX));
    assert(keeper_record(&(struct log_entry){.event = EVENT_TOOL, .session = "1"}, &memory) == 0);
    ASSERT_LOGGED(&report, tool);
    ASSERT_LOGGED(&report, path);
    ASSERT_LOGGED(&report, command);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct logger_state fresh = {0};
    int pair[2];

    if (size < 3)
        return 0;
    logged_account = "bot";
    logger_state = &fresh;

    struct datagram datagram = datagram_of(data, size);
    if (is(&datagram, MESSAGE_ANSWER, sizeof(struct answer_report)))
        check_answer(&datagram);
    else if (!is(&datagram, MESSAGE_SPENDING, sizeof(struct spending))) /* ledger.c has those */
        check_report(&datagram);

    assert(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0);
    close(pair[0]);
    run_gateway(pair[1], data, size);

    check_agents_word(data, size);
    logger_state = NULL;
    return 0;
}
