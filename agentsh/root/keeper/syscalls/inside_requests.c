#include "root/keeper/syscalls/inside_requests.h"

#include "root/keeper/core/cgroup.h"
#include "root/keeper/session/limits.h"
#include "root/keeper/syscalls/id_maps.h"
#include "root/keeper/syscalls/outcomes.h"
#include "root/keeper/syscalls/ssh_drafts.h"
#include "root/keeper/syscalls/unlock.h"

#include <fcntl.h>

#define QUESTIONS_MAX 2
#define WHY_MS 30000

/* An agentsh --why. */
struct question {
    struct call *call;
    int pipe;
    bool as_json;
    struct draft_place place;
};

static unsigned questions;

static uint64_t argument_of(const struct call *call)
{
    return call->request.data.args[2];
}

/* The logger reads that file of the caller's, which waits for our answer until it has. */
static void log_from_proc(const struct call *call, const struct log_entry *entry, const char *name)
{
    AUTO_CLOSE int file = peek_open(call->pid, name);

    /* Had the caller gone, that could be another process's file. */
    if (!call_is_waiting(call))
        return;
    if (file < 0) {
        log_count_lost(entry->budget);
        call_answer(call, KEEPER_AGREES, 0);
        return;
    }
    call_log_and_answer(call, entry, file, KEEPER_AGREES, 0);
}

static void note_start(const struct call *call)
{
    struct session *session = call->session;
    const struct log_entry entry = session_record(session, EVENT_COMMAND, BUDGET_COMMANDS);

    session->has_run_agent = true;
    session->sandbox->has_run_agent = true;

    const int pidfd = call_open_caller(call);
    if (pidfd >= 0 && session->state != SESSION_OVER)
        outcome_note_shell(session, call->pid);
    if (pidfd >= 0)
        streams_add_shell(&session->streams, call->pid, pidfd, limits_check);
    log_from_proc(call, &entry, "cmdline");
}

static void note_tool(const struct call *call)
{
    struct log_entry entry = session_record(call->session, EVENT_TOOL, BUDGET_TOOLS);

    entry.tool_address = argument_of(call);
    log_from_proc(call, &entry, "mem");
}

static void on_why_end(void *unused, int result, const struct error *why)
{
    (void)unused, (void)result, (void)why;
    questions--;
}

/* agentsh/confined/why/main.c describes the arguments and fds. */
static int start_why(const struct question *question)
{
    int fds[1 + CONTROLLER_COUNT] = {question->pipe};
    const size_t join_count = cgroup_joins(fds + 1);
    AUTO_FREE char *joins = text_format("%zu", join_count);
    const struct job job = {.program = PROGRAM_WHY,
                            .arguments =
                                (const char *[]){account_name, question->as_json ? "json" : "text", joins,
                                                 question->place.owner, question->place.draft, NULL},
                            .fds = fds,
                            .fd_count = 1 + join_count,
                            .patience_ms = WHY_MS,
                            .on_end = on_why_end};
    struct error ignored; /* the agent gets the errno */

    return helper_start(&job, NULL, &ignored);
}

static void on_log_current(void *owner, int result, const struct error *why)
{
    AUTO_FREE struct question *question = owner;
    (void)result, (void)why;

    const int r = start_why(question);
    if (r < 0)
        questions--;
    stream_close(&question->pipe);
    call_answer(question->call, r < 0 ? 0 : KEEPER_AGREES, -r);
    call_release(question->call);
}

/* The answer comes from the log, so that must first have all that the gateways have reported. */
static void explain_refusals(const struct call *call, bool as_json)
{
    if (questions == QUESTIONS_MAX) {
        call_answer(call, 0, EBUSY);
        return;
    }

    AUTO_CLOSE int pidfd = call_open_caller(call);
    CLEANUP(stream_close) int pipe = stream_take_pipe(call->pid, pidfd, (int)argument_of(call));
    if (pipe < 0) {
        call_answer(call, 0, EBADF);
        return;
    }

    struct call *held = call_hold(call);
    if (!held) {
        call_answer(call, 0, EBUSY);
        return;
    }

    struct question *question = must(malloc(sizeof(*question)));
    *question = (struct question){held, take_fd(&pipe), as_json, call->session->sandbox->place};
    questions++;
    log_send(&(struct log_entry){.kind = ENTRY_TICK},
             &(struct log_options){.on_done = on_log_current, .owner = question});
}

static void map_ids(const struct call *call)
{
    const int r = id_maps_write(call);
    call_answer(call, r < 0 ? 0 : KEEPER_AGREES, -r);
}

void inside_request_serve(const struct call *call)
{
    struct session *session = call->session;
    const uint32_t request = (uint32_t)call->request.data.args[1];
    const enum asker asker =
        call->pid == session->pid && session->state != SESSION_OVER ? LOGIN_PROGRAM : SANDBOX;

    if (!request_is_allowed(asker, &(struct message){request}, session->state)) {
        call_answer(call, 0, EINVAL);
        return;
    }

    switch ((enum keeper_request)request) {
    case CALL_STARTED:
        note_start(call);
        break;
    case CALL_TOOL:
        note_tool(call);
        break;
    case CALL_WHY:
    case CALL_WHY_JSON:
        explain_refusals(call, request == CALL_WHY_JSON);
        break;
    case CALL_UNLOCK:
        unlock_begin(call);
        break;
    case CALL_MAP_IDS:
        map_ids(call);
        break;
    case CALL_DRAFT:
        ssh_draft_begin(call);
        break;
    case CALL_CLOSING:
        outcome_note_closing(session, argument_of(call));
        call_answer(call, KEEPER_AGREES, 0);
        break;
    }
}
