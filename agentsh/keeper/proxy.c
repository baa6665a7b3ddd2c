/* A sandbox's proxy. The keeper holds its listening sockets, but never reads what the agent sends there. */
#include "base/deadline.h"
#include "base/process.h"
#include "keeper/keeper.h"

#include <signal.h>
#include <sys/pidfd.h>
#include <syslog.h>

#define RESTART_PAUSE_MS 500
#define EXIT_MS 1000

struct proxy {
    const struct sandbox *sandbox;
    struct event *listeners[MESSAGE_FDS_MAX];
    size_t listener_count;
    struct event *pause;
    struct event *channel; /* NULL unless it runs */
    int pidfd;
};

/* A shared sandbox's traffic can't be told apart by login. */
static const struct session *only_session(const struct sandbox *sandbox)
{
    const struct session *session;
    if (!sandbox->setup->plan.session.linger)
        LIST_FOREACH (session, &keeper.sessions, link)
            if (session->sandbox == sandbox)
                return session;
    return NULL;
}

static void log_decision(const struct proxy *proxy, struct network_decision *decision)
{
    /* Apart, so that ordinary traffic can't crowd out a refusal. */
    const enum audit_budget budget = decision->allowed ? BUDGET_CONNECTIONS : BUDGET_NETWORK;
    if (!audit_admits(budget))
        return;
    decision->host[sizeof(decision->host) - 1] = '\0';
    decision->reason[sizeof(decision->reason) - 1] = '\0';
    decision->address[sizeof(decision->address) - 1] = '\0';

    json_object *record = audit_record("network", only_session(proxy->sandbox));
    json_put_text(record, "host", decision->host);
    json_put(record, "port", json_object_new_int(decision->port));
    json_put(record, "allowed", json_object_new_boolean(decision->allowed != 0));
    json_put_text(record, "reason", decision->reason);
    if (decision->address[0])
        json_put_text(record, "address", decision->address);
    audit_write(record, budget);
}

/* Hangs up on a waiting client, which would otherwise wait for ever. */
static void report_failure(const struct proxy *proxy, const char *why)
{
    if (audit_admits(BUDGET_NETWORK))
        syslog(LOG_ERR, "the proxy of %s can't start: %s", keeper.name, why);
    FOR_EACH_IN (listener, proxy->listeners, proxy->listener_count) {
        int client = accept4(event_get_fd(*listener), NULL, NULL, SOCK_CLOEXEC);
        close_fd(&client);
    }
}

/* Negative when there is no more to read, or no reason to trust it. */
static int read_report(const struct proxy *proxy)
{
    union {
        struct network_decision decision;
        char text[sizeof(struct error) + 1];
    } body = {.text = ""};
    CLEANUP(message_close_fds) struct message report = {.body = &body, .size = sizeof(struct error)};

    const int r = message_receive(event_get_fd(proxy->channel), &report, 0);
    if (r < 0)
        return r;
    if (report.type == MESSAGE_REFUSED)
        report_failure(proxy, body.text);
    if (report.type != MESSAGE_NETWORK_DECISION || report.size != sizeof(body.decision))
        return -EBADMSG;
    log_decision(proxy, &body.decision);
    return 0;
}

static void stop(struct proxy *proxy)
{
    if (!proxy->channel)
        return;
    /* The account's cgroup can be removed only once it has gone. reap_children() reaps it. */
    pidfd_send_signal(proxy->pidfd, SIGKILL, NULL, 0);
    wait_readable(proxy->pidfd, now_ms() + EXIT_MS);
    close_fd(&proxy->pidfd);
    while (read_report(proxy) == 0)
        continue;
    event_drop(&proxy->channel);
}

static void on_report(int fd, short what, void *data)
{
    struct proxy *proxy = data;
    (void)fd, (void)what;

    if (read_report(proxy) < 0) {
        stop(proxy);
        timer_set(proxy->pause, RESTART_PAUSE_MS);
    }
}

/* agentsh/gateway/main.c describes the arguments and fds. */
static int start(struct proxy *proxy, struct error *error)
{
    const struct plan *plan = &proxy->sandbox->setup->plan;
    CLEANUP(strings_free) struct strings argv = {0};
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];

    int fds[4 + CONTROLLER_COUNT + MESSAGE_FDS_MAX] = {-1, -1, -1, theirs};
    size_t count = 4;
    FOR_EACH_IN (join, keeper.cgroup.joins, keeper.cgroup.join_count)
        fds[count++] = *join;
    FOR_EACH_IN (listener, proxy->listeners, proxy->listener_count)
        fds[count++] = event_get_fd(*listener);

    strings_add(&argv, PROXY_PROGRAM);
    strings_add(&argv, "--serve");
    strings_addf(&argv, "%zu", keeper.cgroup.join_count);
    strings_addf(&argv, "%zu", proxy->listener_count);
    strings_add(&argv, plan->network.upstream ?: "");
    FOR_EACH_IN (rule, plan->network.allow.items, plan->network.allow.count)
        strings_add(&argv, *rule);

    const pid_t pid = spawn((const char *const *)argv.items, fds, count, error);
    if (pid < 0)
        return pid;
    if ((proxy->pidfd = pidfd_open(pid, 0)) < 0)
        return fail_errno(error, "pidfd_open"); /* it leaves when its channel closes */
    proxy->channel = watch_fd(take_fd(&ours), on_report, proxy);
    return 0;
}

static void on_first_client(int fd, short what, void *data)
{
    struct proxy *proxy = data;
    struct error error;
    (void)fd, (void)what;

    FOR_EACH_IN (listener, proxy->listeners, proxy->listener_count)
        event_del(*listener);
    if (start(proxy, &error) < 0) {
        report_failure(proxy, error.text);
        timer_set(proxy->pause, RESTART_PAUSE_MS);
    }
}

static void on_pause_over(int fd, short what, void *data)
{
    struct proxy *proxy = data;
    (void)fd, (void)what;

    FOR_EACH_IN (listener, proxy->listeners, proxy->listener_count)
        if (event_add(*listener, NULL) < 0)
            abort();
}

struct proxy *proxy_new(const struct sandbox *sandbox, struct message *ready)
{
    if (ready->fd_count <= SANDBOX_ROOT + 1)
        return NULL;

    struct proxy *proxy = must(malloc(sizeof(*proxy)));
    *proxy = (struct proxy){.sandbox = sandbox, .pause = timer_new(on_pause_over, proxy), .pidfd = -1};
    for (size_t i = SANDBOX_ROOT + 1; i < ready->fd_count; i++)
        proxy->listeners[proxy->listener_count++] = watch_fd(take_fd(&ready->fds[i]), on_first_client, proxy);
    return proxy;
}

void proxy_free(struct proxy *proxy)
{
    if (!proxy)
        return;
    stop(proxy);
    event_drop(&proxy->pause);
    FOR_EACH_IN (listener, proxy->listeners, proxy->listener_count)
        event_drop(listener);
    free(proxy);
}
