#include "root/keeper/sandbox/gateways.h"

#include "root/keeper/core/cgroup.h"
#include "root/keeper/core/helpers.h"
#include "root/keeper/core/logging.h"
#include "root/keeper/sandbox/approvers.h"
#include "root/keeper/sandbox/renewers.h"

#include <sys/mman.h>

#define RESTART_PAUSE_MS 500

struct gateway {
    struct kept_plan *plan;
    bool is_shared;
    char *session;
    struct draft_place place;
    struct event *listeners[MESSAGE_FDS_MAX];
    size_t listener_count;
    struct run_budget budget;
    struct event *pause;
    struct helper *helper, *resolver;
    uint64_t run; /* by which the logger knows the one that is running, or 0 */
};

/* Hangs up on a waiting client, which would otherwise wait for ever. */
static void on_failure(void *owner, const char *why)
{
    const struct gateway *gateway = owner;

    helper_kill(gateway->helper);
    log_note(LOG_ERR, BUDGET_NETWORK, "the proxy of %s can't start: %s", account_name, why);
    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count) {
        int client = accept4(event_get_fd(*listener), NULL, NULL, SOCK_CLOEXEC);
        if (client < 0 && errno == EOPNOTSUPP)
            recv(event_get_fd(*listener), NULL, 0, 0); /* the name server's */
        close_fd(&client);
    }
}

/* The logger reads what it has left behind. */
static void end_run(struct gateway *gateway)
{
    helper_kill(gateway->resolver);
    helper_disown(gateway->resolver);
    if (gateway->run)
        log_send(&(struct log_entry){.kind = ENTRY_GATEWAY_END, .gateway = gateway->run}, NULL);
    gateway->run = 0;
}

static void on_gateway_end(void *owner, int result, const struct error *why)
{
    struct gateway *gateway = owner;
    (void)result, (void)why;
    end_run(gateway);
    timer_set(gateway->pause, RESTART_PAUSE_MS);
}

static void on_gateway_message(void *owner, struct message *message)
{
    struct gateway *gateway = owner;

    if (message->type == MESSAGE_RENEW)
        renewal_start(&gateway->helper, gateway->plan, message->body);
}

/* Returns the gateway's end of a socket whose other end is the helper's last fd. */
static int start_with_socket(struct job job, const int first_fds[], size_t count, struct helper **out,
                             struct error *error)
{
    int fds[CONTROLLER_COUNT + 1], pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    AUTO_CLOSE int for_gateway = pair[0];
    AUTO_CLOSE int for_helper = pair[1];

    memcpy(fds, first_fds, count * sizeof(*fds));
    fds[count] = for_helper;
    job.fds = fds;
    job.fd_count = count + 1;
    const int r = helper_start(&job, out, error);
    return r < 0 ? r : take_fd(&for_gateway);
}

/* With a key reader of their own, which ends when the gateway hangs up on it. */
static int send_rules(struct gateway *gateway, struct error *error)
{
    struct message rules = {MESSAGE_RULES, .fds = {gateway->plan->fd}, 1};
    AUTO_CLOSE int key_reader = -1;

    if (gateway->plan->sealed->keys.count) {
        key_reader = start_with_socket((struct job){.program = PROGRAM_KEY_READER}, &gateway->plan->fd, 1,
                                       NULL, error);
        if (key_reader < 0)
            return key_reader;
        rules.fds[rules.fd_count++] = key_reader;
    }
    const int r = helper_send(gateway->helper, &rules);
    return r < 0 ? fail_with(error, r, "can't send it its rules") : 0;
}

/* agentsh/confined/resolver/main.c describes the arguments and fds. */
static int start_resolver(struct gateway *gateway, struct error *error)
{
    int joins[CONTROLLER_COUNT];
    const size_t join_count = cgroup_joins(joins);
    AUTO_FREE char *count = text_format("%zu", join_count);
    const struct job job = {.program = PROGRAM_RESOLVER,
                            .arguments = (const char *[]){count, NULL},
                            .owner = gateway,
                            .on_refusal = on_failure};

    return start_with_socket(job, joins, join_count, &gateway->resolver, error);
}

/* Fills `files` for the gateway, and gives the logger the other ends. The keeper reads none of them. */
static int begin_run(struct gateway *gateway, int files[GATEWAY_FILE_COUNT], struct error *error)
{
    static uint64_t last_run;
    struct log_entry entry = log_record(0, BUDGET_NONE, gateway->session);
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    AUTO_CLOSE int for_logger = pair[0];
    files[GATEWAY_REPORTS] = pair[1];
    files[GATEWAY_UNANSWERED] = memfd_create("unanswered", MFD_CLOEXEC);
    files[GATEWAY_TALLIES] = memfd_create("traffic", MFD_CLOEXEC);
    if (files[GATEWAY_UNANSWERED] < 0 || files[GATEWAY_TALLIES] < 0 ||
        ftruncate(files[GATEWAY_TALLIES], TALLIES_MAX * sizeof(struct tally)) < 0)
        return fail_errno(error, "can't make the files for its reports");

    entry.kind = ENTRY_GATEWAY;
    entry.gateway = ++last_run;
    entry.run_budget = gateway->budget;
    entry.place = gateway->place;
    const int fds[GATEWAY_FILE_COUNT] = {for_logger, files[GATEWAY_UNANSWERED], files[GATEWAY_TALLIES]};
    const int r = log_send(&entry, &(struct log_options){fds, ARRAY_SIZE(fds)});
    if (r < 0)
        return fail_with(error, r, "can't tell the logger of it");
    gateway->run = entry.gateway;
    return 0;
}

static void close_files(int (*files)[GATEWAY_FILE_COUNT])
{
    FOR_EACH (file, *files)
        close_fd(file);
}

/* agentsh/confined/gateway/main.c describes the arguments and fds. */
static int start(struct gateway *gateway, struct error *error)
{
    static int names = -1; /* which name has which address, for all of the account's gateways */
    CLEANUP(close_files) int files[GATEWAY_FILE_COUNT] = {-1, -1, -1};
    int fds[GATEWAY_FILE_COUNT + 2 + CONTROLLER_COUNT + MESSAGE_FDS_MAX];
    size_t count = 0;

    if (names < 0)
        names = memfd_create("names", MFD_CLOEXEC);
    if (names < 0)
        return fail_errno(error, "memfd_create");

    int r = begin_run(gateway, files, error);
    if (r < 0)
        return r;

    AUTO_CLOSE int resolver = start_resolver(gateway, error);
    if (resolver < 0)
        return resolver;

    FOR_EACH (file, files)
        fds[count++] = *file;
    fds[count++] = names;
    fds[count++] = resolver;
    const size_t join_count = cgroup_joins(fds + count);
    count += join_count;
    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count)
        fds[count++] = event_get_fd(*listener);

    AUTO_FREE char *joins = text_format("%zu", join_count);
    AUTO_FREE char *listeners = text_format("%zu", gateway->listener_count);
    const struct job job = {.program = PROGRAM_GATEWAY,
                            .arguments = (const char *[]){account_name, joins, listeners, NULL},
                            .fds = fds,
                            .fd_count = count,
                            .owner = gateway,
                            .on_message = on_gateway_message,
                            .on_refusal = on_failure,
                            .on_end = on_gateway_end};
    r = helper_start(&job, &gateway->helper, error);
    if (r < 0)
        return r;

    gateway_introduce(gateway, 0); /* first, as it takes clients once it has the rules */
    return send_rules(gateway, error);
}

static void on_first_client(int fd, short what, void *data)
{
    struct gateway *gateway = data;
    struct error error;
    (void)fd, (void)what;

    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count)
        event_del(*listener);
    if (start(gateway, &error) < 0) {
        on_failure(gateway, error.text);
        if (!gateway->helper)
            on_gateway_end(gateway, 0, NULL);
    }
}

static void on_pause_over(int fd, short what, void *data)
{
    struct gateway *gateway = data;
    (void)fd, (void)what;

    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count)
        event_resume(*listener);
}

struct gateway *gateway_new(struct kept_plan *plan, const struct draft_place *place)
{
    if (!plan->sealed->ports.count)
        return NULL;

    struct gateway *gateway = must(malloc(sizeof(*gateway)));
    *gateway = (struct gateway){plan_keep(plan), plan->sealed->linger || place->draft[0], .place = *place,
                                .pause = timer_new(on_pause_over, gateway)};
    return gateway;
}

void gateway_listen(struct gateway *gateway, int listeners[], size_t count)
{
    for (size_t i = 0; gateway && i < count; i++)
        gateway->listeners[gateway->listener_count++] =
            watch_fd(take_fd(&listeners[i]), on_first_client, gateway);
}

void gateway_name_session(struct gateway *gateway, const char *id)
{
    if (gateway && !gateway->is_shared)
        gateway->session = text_copy(id);
}

void gateway_limit_spending(struct gateway *gateway, const struct run_budget *budget)
{
    if (!gateway)
        return;
    gateway->budget = *budget;
    helper_kill(gateway->helper); /* the logger hears of a budget only as a gateway starts */
}

void gateway_apply(struct gateway *gateway, struct kept_plan *plan)
{
    struct error ignored; /* the next one starts with these rules, and says why if it can't */

    /* mode = host has no rules, and is no reason to cut anyone off. */
    if (!gateway || gateway->plan == plan || !plan->sealed->own_network)
        return;
    plan_drop(&gateway->plan);
    gateway->plan = plan_keep(plan);
    if (gateway->helper && send_rules(gateway, &ignored) < 0)
        helper_kill(gateway->helper);
}

bool gateway_agrees(const struct gateway *gateway, const struct kept_plan *plan)
{
    return !gateway || equal(sealed_text(gateway->plan->sealed, gateway->plan->sealed->rules),
                             sealed_text(plan->sealed, plan->sealed->rules));
}

void gateway_introduce(const struct gateway *gateway, uint32_t approver)
{
    if (!gateway || !gateway->helper)
        return;

    struct introduction introduction = {gateway->place};
    if (gateway->session)
        SET_TEXT(introduction.session, gateway->session);
    approvers_introduce(gateway->helper, &introduction, approver);
}

bool gateway_has_run(const struct gateway *gateway, uint64_t run)
{
    return gateway && run && gateway->run == run;
}

void gateway_free(struct gateway *gateway)
{
    if (!gateway)
        return;
    helper_kill(gateway->helper);
    helper_disown(gateway->helper);
    renewals_disown(&gateway->helper);
    end_run(gateway);
    event_drop(&gateway->pause);
    FOR_EACH_IN (listener, gateway->listeners, gateway->listener_count)
        event_drop(listener);
    plan_drop(&gateway->plan);
    free(gateway->session);
    free(gateway);
}
