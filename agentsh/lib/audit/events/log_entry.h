/* What the keeper sends its logger: fixed structs, and fds that it hasn't read. */
#pragma once

#include "lib/audit/events/events.h"
#include "lib/base/error.h"
#include "lib/base/protocol.h"

#include <limits.h>
#include <stdbool.h>

/* What an agent can cause at will is paid for, by the byte, from a budget for its kind. */
enum audit_budget {
    BUDGET_NONE,
    BUDGET_COMMANDS,
    BUDGET_SYSCALLS,
    BUDGET_NETWORK,
    BUDGET_LIMITS,
    BUDGET_CONNECTIONS,
    BUDGET_REQUESTS,
    BUDGET_PROGRAMS,
    BUDGET_TOOLS,
    BUDGET_TRAFFIC,
    BUDGET_ANSWERS,
    BUDGET_COUNT
};

enum entry_kind {
    /*
     * One record of `event`. Some bring fds: a session_start the plan and its environment, if it has secrets;
     * a command the caller's cmdline; a tool the caller's memory.
     */
    ENTRY_RECORD,
    ENTRY_LOST,   /* so many records of `budget` never reached the logger */
    ENTRY_SYSLOG, /* `note` */
    ENTRY_TICK,   /* each second, and whenever all that has happened must be in the log */
    /* These two hold until further notice, so each new logger gets them again. */
    ENTRY_PROGRAMS, /* fds: enum hooks_fd, as far as HOOKS_EXEC */
    ENTRY_GATEWAY,  /* fds: enum gateway_file */
    ENTRY_GATEWAY_END,
    ENTRY_NOTICE_GIVEN, /* `notice` has been written, as far as it could be */
};

#define ENTRY_FDS_MAX 5

struct login_facts {
    struct login_request request;
    int32_t pid; /* 0 in a refusal that is the module's own */
    bool records_programs;
    char entered_from[SESSION_ID_SIZE]; /* the ssh session that a draft's stands in for */
    int32_t cause;                      /* an errno. This and the rest are for a refusal */
    char limit[16];
    struct error reason;
};

struct end_facts {
    char reason[48];
    int64_t milliseconds;
    bool has_status, has_usage;
    int32_t exit_status;
    uint64_t cpu_ms, peak_kib;
};

struct refusal_facts {
    char syscall[32], abi[8]; /* empty for a program that `commands` refused */
    uint64_t registers[6];
    bool kills;
    char program[PATH_MAX];
};

struct notice_id {
    uint64_t gateway;
    uint64_t number; /* the gateway's own, or 0 if it doesn't wait for this one */
};

struct log_entry {
    uint64_t serial; /* counts up within one keeper */
    int64_t made_ms;
    enum entry_kind kind;
    enum audit_event event;
    enum audit_budget budget;
    char session[SESSION_ID_SIZE]; /* may be empty */
    struct draft_place place;      /* of the sandbox that it concerns */
    struct run_budget run_budget;  /* of an ENTRY_GATEWAY */
    union {
        struct login_facts login;
        struct end_facts end;
        struct refusal_facts refusal;
        struct {
            bool is_ephemeral;
            enum volume_backend backend;
        } volume;
        struct {
            char key[16];
            uint64_t count;
        } limit;
        struct {
            int32_t priority;
            struct error text;
        } note;
        struct error cause;    /* of an unlock_refused or a workspace_unwritable */
        uint64_t tool_address; /* of its struct tool_report */
        uint64_t lost;
        struct notice_id notice;
        uint64_t gateway; /* a number for one run of one gateway */
    };
};

/* The logger answers each entry, in order. */
struct log_receipt {
    int32_t result;         /* 0, or a negative errno if its record isn't in the log */
    uint32_t spent_budgets; /* a bit for each */
};

#define NOTICE_SIZE 768

/* A line for the standard error of each session in a gateway's sandbox. The keeper passes it on unread. */
struct notice {
    struct notice_id id;
    char text[NOTICE_SIZE];
};

/* The logger's fds, after its channel. */
enum logger_fd {
    LOGGER_SECRETS = 4, /* a file in memory, where it keeps the values to mask for the next logger */
};
