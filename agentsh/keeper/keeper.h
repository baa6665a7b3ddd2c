/*
 * The keeper: one root process per account, outside every sandbox, alive only while the account is in use.
 * It has one thread and one account, so its state is one variable.
 */
#pragma once

#include "base/account.h"
#include "base/json.h"
#include "base/message.h"
#include "filter/filter.h"
#include "init/init.h"
#include "keeper/cgroup.h"

#include <event2/event.h>
#include <sys/queue.h>

/* One reading of the policy, and what follows from it. Sandboxes keep theirs when the policy changes. */
struct setup {
    unsigned references;
    struct account account;
    struct plan plan;
    char *fingerprint;
    struct filter filter;
};

struct volume {
    unsigned references;
    int mount;
    struct event *server; /* on the user-space server's pidfd */
    struct volume_ready ready;
    bool ephemeral;
};

struct sandbox {
    LIST_ENTRY(sandbox) link;
    struct setup *setup;
    struct volume *volume; /* NULL if it needs none, or is locked */
    struct layout layout;
    char *host_stamp; /* of a spare: what the host looked like when it was built */
    struct init init;
    int root;            /* -1 until init has reported */
    struct proxy *proxy; /* NULL unless mode = allow */
    unsigned logins;
    bool ending;
    struct event *linger;
    /* Ended sessions whose processes linger, and still need their filter served. */
    LIST_HEAD(, session) remnants;
};

/* One loading of a program, which forks keep and an exec ends. A login program's mount is the host's. */
struct executable {
    uint64_t mount, inode, stack;
};

static inline bool same_executable(const struct executable *a, const struct executable *b)
{
    return a->mount == b->mount && a->inode == b->inode && a->stack == b->stack;
}

struct session {
    LIST_ENTRY(session) link;
    char id[17];
    struct sandbox *sandbox;
    struct login_request request;
    pid_t pid;
    struct executable program;
    int64_t started_ms;
    const char *end_reason; /* set once we have begun to end it */
    bool refused, processes_killed;
    struct event *exit, *channel, *listener, *timer, *throttle;
    LIST_HEAD(, outlet) outlets;
};

struct keeper {
    const char *name;
    struct event_base *events;
    struct cgroup cgroup;
    struct setup *setup;   /* the latest */
    struct volume *volume; /* the account's lasting one, while it is open */
    struct sandbox *shared, *spare;
    LIST_HEAD(, sandbox) sandboxes;
    LIST_HEAD(, session) sessions;
    size_t session_count;
    uint64_t pass; /* see filter_for_kernel() */
    bool stopping;
};

extern struct keeper keeper;

/* main.c */
/* Call after anything has ended: decides whether the keeper stays. */
void keeper_review(void);
void keeper_stop(void);
/* Builds a spare sandbox after this long, if the keeper is then staying. */
void keeper_plan_spare(uint64_t milliseconds);

/* events.c. An event made by watch_fd() owns its fd, and event_drop() closes it. */
struct event *watch_fd(int fd, event_callback_fn callback, void *data);
struct event *timer_new(event_callback_fn callback, void *data);
void timer_set(struct event *timer, uint64_t milliseconds);
void event_drop(struct event **event);

/* watchdog.c */
int watchdog_start(struct error *error);
void watchdog_feed(void);

/* detach.c */
#define FIRST_CONNECTION 3
int detach_from_login(struct error *error);

/* setup.c */
/* Reads the policy afresh, and points keeper.setup at the result. */
int setup_refresh(struct error *error);
/* What a login would get now, for the caller to free. NULL if it would be refused. */
char *setup_present_fingerprint(void);
void setup_release(struct setup *setup);

/* reserve.c */
/* Before a login to a shared sandbox: sees that there is room for it. Returns how many processes it lent. */
uint64_t reserve_make_room(void);
void reserve_take_back(void);

/* volume.c */
/* Sets *out to the volume that the setup calls for, if any, opening it unless only a client can. */
int volume_acquire(const struct setup *setup, struct volume **out, struct error *error);
/* Whether its server, if it has one, is alive. Its exit may still be waiting in the event queue. */
bool volume_is_sound(const struct volume *volume);
void volume_release(struct volume *volume);
/* `key` is a pipe. */
int volume_unlock(const struct setup *setup, int key, struct error *error);
/* A stopped server would hang its sandboxes, and every sync on the machine. */
void volume_resume_servers(void);
/* Lets go of the lasting volume, which locks once no sandbox has it. */
void volume_forget(void);

/* sandboxes.c */
/* Finds or builds a sandbox for one more login. */
int sandbox_acquire(struct sandbox **out, struct error *error);
/* Builds the next login's sandbox ahead of it. */
void sandbox_build_spare(void);
void sandbox_release(struct sandbox *sandbox);
void sandbox_end(struct sandbox *sandbox, const char *reason);
/* The same, and its memory is free on return. */
void sandbox_end_and_wait(struct sandbox *sandbox, const char *reason);
void sandbox_on_child_exit(pid_t pid);

/* proxy.c */
/*
 * Takes over the listening sockets of MESSAGE_SANDBOX_READY; NULL if it has none. A client starts the proxy.
 */
struct proxy *proxy_new(const struct sandbox *sandbox, struct message *ready);
void proxy_free(struct proxy *proxy);

/* login.c. Takes over the socket and the message's fds. */
void login_admit(int socket, struct message *message);

/* session.c */
void session_start(struct session *session, int socket, int pidfd);
void kill_descendants(pid_t parent);
void sessions_check_programs(void);
void session_free(struct session *session);
void session_end(struct session *session, const char *reason);

/* judge.c */
void judge_on_call(int listener, short what, void *data);

/* exec_rules.c */
/* From now on, whatever the login program starts is judged before it runs. */
int exec_watch(struct session *session);
void exec_on_child_event(pid_t pid, int status);
void exec_forget(const struct session *session);

/* peek.c: facts about a process, from /proc */
int peek_executable(pid_t pid, struct executable *out);
bool peek_runs(pid_t pid, int root, const char *program);
/* The number after `label` in its status file, in that base. `column` counts from 0. */
int peek_status(pid_t pid, const char *label, int column, int base, uint64_t *out);
bool peek_is_root(pid_t pid);
/* Its cmdline or environ. Gives -EFBIG, with what fits, at `limit` bytes. */
int peek_strings(pid_t pid, const char *file, size_t limit, struct strings *out);
char *peek_program_path(pid_t pid);

/* streams.c */
#define STREAM_WRITE_MS 100
/* A copy of the process's fd if that is a pipe, and otherwise -1. */
int stream_take_pipe(pid_t pid, int pidfd, int number);
/* Writes without root's rights, to `fd` or with -1 to the process's standard error. */
void stream_write_notice(int fd, int pidfd, const char *text);
void stream_close(int *fd);
void streams_on_child_exit(pid_t pid);

/* notices.c */
/* Notices go to `fd` until the process of `pidfd`, or with -1 the session, ends. Takes over both. */
void outlet_add(struct session *session, int pidfd, int fd);
void outlets_close(struct session *session);
void notice_process(int pidfd, const char *text);
void notice_session(const struct session *session, const char *text);
/* Reports any limit that has struck since the last call. */
void limits_check(void);

/* audit.c */
enum audit_budget {
    BUDGET_NONE,
    BUDGET_COMMANDS,
    BUDGET_SYSCALLS,
    BUDGET_NETWORK,
    BUDGET_LIMITS,
    BUDGET_CONNECTIONS,
    BUDGET_COUNT
};
/* Whether a record of that kind may be written now. If not, it is counted. */
bool audit_admits(enum audit_budget budget);
json_object *audit_record(const char *event, const struct session *session);
/* Takes over the record. */
int audit_write(json_object *record, enum audit_budget budget);
void audit_report_dropped(void);
void audit_load_budgets(int file);
void audit_save_budgets(int file);

/* status.c */
void status_send(int socket);
