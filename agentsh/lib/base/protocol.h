/* What the programs say to each other. root/keeper/core/allowed_requests.c lists what the keeper takes from
 * whom. */
#pragma once

#include "lib/base/charges.h"
#include "lib/base/draft_names.h"
#include "lib/base/paths.h"
#include "lib/base/run_terms.h"

#include <linux/filter.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Raise it in any release that changes a message. A keeper outlasts an upgrade, and goes on running its own
 * helpers. But the module and agentctl are then newer, and it refuses their requests, whose numbers it
 * doesn't know.
 */
#define PROTOCOL_VERSION 3

enum message_type {
    /* These are the same in every release, so that agentctl stop works on any keeper. */
    MESSAGE_REFUSED = 1, /* any answer; text: why */
    MESSAGE_DONE = 2,    /* any answer */
    MESSAGE_STOP = 20,   /* agentctl to keeper; the keeper ends every session, locks the volume and exits */

    /* module to keeper; struct login_request; fd: the login program's pidfd */
    MESSAGE_LOGIN = PROTOCOL_VERSION << 8,
    MESSAGE_ADMISSION, /* keeper to module; struct admission; fds: enum admission_fd */
    MESSAGE_CONFINED,  /* module to keeper; fd: the filter's listener. On failure, MESSAGE_REFUSED */
    MESSAGE_TERMINAL,  /* module to tty-relay; fd: the private terminal's master. MESSAGE_DONE starts it */

    MESSAGE_STATUS, /* agentctl to keeper, and back with a struct keeper_status; fds: its lists, the secrets'
                       values */
    /* agentctl to keeper, and back with fds: the present plan, and those of the running sandboxes */
    MESSAGE_RELOAD,

    MESSAGE_PLAN, /* planner to keeper; bool: whether its inputs tell when it is stale; fds: enum plan_fd */

    /* init to keeper; text: a warning, if any; fds: the root, then the gateway's sockets */
    MESSAGE_SANDBOX_READY,
    MESSAGE_WORKSPACE, /* keeper to init; text: the device that holds the volume */
    MESSAGE_RULESET,   /* keeper to init, and back with the fd of a Landlock ruleset for one login */

    MESSAGE_VOLUME_OPEN,  /* keeper to `volume open`; struct volume_spec */
    MESSAGE_VOLUME_READY, /* and back; struct volume_facts; fds: the mount, the server's pidfd if any */
    MESSAGE_VOLUME_FACTS, /* keeper to `volume pause` or `volume reclaim`; struct volume_facts */
    /* agentctl to keeper, and back with struct volume_facts, or MESSAGE_DONE if the volume isn't open */
    MESSAGE_VOLUME_HOLD,
    /* Then agentctl sends these, or MESSAGE_DONE to show that it is alive. `volume pause` answers each. */
    MESSAGE_VOLUME_FLUSH,
    MESSAGE_VOLUME_PAUSE,
    MESSAGE_VOLUME_RESUME,
    MESSAGE_VOLUME_GROW, /* the filesystem, to its device's size */

    MESSAGE_RULES,            /* keeper to gateway; fds: a sealed plan, and its key reader's socket if any */
    MESSAGE_KEY,              /* gateway to key reader; text: a key's name. And back, with its file's bytes */
    MESSAGE_RENEW,            /* gateway to keeper, and back when that is over; struct renewal_request */
    MESSAGE_NETWORK_DECISION, /* gateway to logger; struct network_decision */
    MESSAGE_REQUEST,          /* gateway to logger; struct request_decision */

    /* agentsh --draft to draft-login; struct draft_request. The last answer is MESSAGE_DONE, with a wait
     * status */
    MESSAGE_DRAFT,
    MESSAGE_DRAFT_COMMAND, /* next; see draft_command_message.h */

    MESSAGE_HOOKS,       /* bpf-load to keeper; fds: enum hooks_fd */
    MESSAGE_LOG_ENTRY,   /* keeper to logger; struct log_entry */
    MESSAGE_LOG_RECEIPT, /* and back; struct log_receipt */

    MESSAGE_SPENDING,        /* gateway to logger; struct spending */
    MESSAGE_SPENDING_ANSWER, /* and back; struct spending_answer */
    MESSAGE_NOTICE,          /* gateway to logger to keeper, struct notice; back, once written, its number */

    MESSAGE_ALTERATION, /* gateway to logger; struct alteration */

    /*
     * agentctl to keeper, with the number of an approver's socket; keeper to approver, with a struct
     * introduction; and keeper to gateway, with that connection. The rest bring a struct question_message.
     */
    MESSAGE_APPROVER,
    MESSAGE_QUESTION,      /* gateway to approver */
    MESSAGE_QUESTION_OVER, /* likewise */
    MESSAGE_ANSWER,        /* approver to gateway; and on to the logger, as a struct answer_report */
    MESSAGE_FORGET,        /* agentctl revoke to gateway; and back, with ANSWER_YES if it had one */
};

#define SESSION_ID_SIZE 17

/* What a gateway shares with the logger. */
enum gateway_file {
    GATEWAY_REPORTS,    /* a socket */
    GATEWAY_UNANSWERED, /* see REQUESTS_MAX */
    GATEWAY_TALLIES,    /* see TALLIES_MAX */
    GATEWAY_FILE_COUNT
};

/* The keys that belong to no service. */
#define AUTHORITY_KEY ".authority"
#define UPSTREAM_KEY ".upstream"
#define SERVICE_KEY_MAX 8192

#define RENEWAL_SECONDS 50 /* for one renewer to wait for another, and as long again for its own work */

struct renewal_request {
    uint64_t useless; /* the serial of the renewal that won't do: see lib/network/renewed_keys.h */
    char service[SERVICE_NAME_MAX + 8];
};

/*
 * Before a request is sent on, the gateway writes it into a file of so many, and clears it once it has
 * reported it. The logger logs what a killed gateway leaves there.
 */
#define REQUESTS_MAX 1024

struct request_decision {
    char service[SERVICE_NAME_MAX + 1], host[256], method[23], path[512], reason[128];
    char needs[264]; /* of a refusal: what a line of policy would have to name, if anything */
    uint16_t port, status, allowed, has_charge;
    struct charge charge;
    struct pace pace; /* only while it is under way */
};

struct alteration {
    char host[256], what[190];
    uint16_t port;
};

struct network_decision {
    char host[256];
    char address[48]; /* the private address that the host led to, if that is the reason */
    char reason[32];
    uint16_t port, allowed;
};

/*
 * The gateway counts its bytes in a file of so many, which outlasts it. A slot without a port is free, and
 * the last, which has no host, is for all that find no other.
 */
#define TALLIES_MAX 256

struct tally {
    char host[256];
    uint64_t port, sent, received;
    uint64_t logged_sent, logged_received; /* the logger keeps these */
};

struct draft_request {
    char name[DRAFT_NAME_SIZE]; /* empty for the account's plain workspace */
    uint8_t is_chore;
    struct run_terms terms;
};

struct login_request {
    char service[64];
    char remote_user[64];
    char remote_host[256];
    struct draft_request draft;
    uint8_t has_agent_shell;
};

/* What keeper-start passes on, after the arguments that root/keeper/main.c describes. */
enum keeper_fd {
    KEEPER_FIRST_CONNECTION = 3,
    KEEPER_LOCK,
    KEEPER_LISTENER,
};

enum controller {
    CONTROL_MEMORY,
    CONTROL_PIDS,
    CONTROL_CPU,
    CONTROLLER_COUNT
};
#define CONTROLLER_NAMES ((const char *const[CONTROLLER_COUNT]){"memory", "pids", "cpu"})

enum plan_fd {
    PLAN_SEALED,
    PLAN_ENVIRONMENT, /* for struct admission. It holds the secrets, so init never gets it */
};

enum admission_fd {
    ADMISSION_INIT,    /* pidfd */
    ADMISSION_RULESET, /* Landlock; only if `has_ruleset` */
    /* The rest are cgroup files, each joined by writing "0". */
};

#define ENVIRONMENT_MAX 98304 /* 96 KiB */

/* Sent only as far as the end of the environment. */
struct admission {
    uint64_t pass; /* see struct message */
    uint32_t has_ruleset;
    uint32_t filter_length;
    struct sock_filter filter[BPF_MAXINSNS];
    /*
     * NUL-terminated strings, then an empty one. NAME=VALUE sets a variable; a pattern without = keeps some.
     */
    char environment[ENVIRONMENT_MAX];
};

/*
 * agentsh calls its keeper with prctl(KEEPER_CALL, request, argument), which the filter passes on. That works
 * under any policy, tells the keeper who is calling, and fails with EINVAL outside a sandbox. The numbers
 * never change, since an open session runs whichever agentsh is installed.
 */
#define KEEPER_CALL 0x41475348
#define KEEPER_AGREES 0x5a4e
enum keeper_request {
    CALL_STARTED = 1, /* the keeper logs the caller's arguments, and sends notices to its standard error */
    CALL_UNLOCK = 2,  /* argument: the fd of a pipe that holds the key */
    CALL_CLOSING =
        3,         /* from the module, at the session's end; argument: its children's peak memory, in KiB */
    CALL_TOOL = 4, /* argument: the address of a struct tool_report, for the log */
    CALL_WHY = 5,  /* argument: the fd of a pipe, which gets the account's recent refusals as text */
    CALL_WHY_JSON = 6,
    CALL_MAP_IDS = 7, /* argument: a process whose new user namespace is to have the account's ids */
    CALL_DRAFT = 16,  /* in place of CALL_STARTED; argument: the fd of a socket, for MESSAGE_DRAFT */
};

struct tool_report {
    char tool[32], outcome[16];
    char path[1024], destination[1024], command[4096];
    uint8_t is_cut;
};

/* From the keeper to a login program that is about to become the account: the module makes it fork first. */
#define FORK_SIGNAL 63

#define COMMAND_REPORT_MAX 4096
#define CLIENT_KEY_MIN 32
#define CLIENT_KEY_MAX 4096

#define UNLIMITED UINT64_MAX

enum scratch_type {
    SCRATCH_LUKS,
    SCRATCH_EPHEMERAL,
    SCRATCH_TMPFS,
    SCRATCH_DIRECTORY
};
enum key_source {
    KEY_FILE,
    KEY_COMMAND,
    KEY_CLIENT
};
enum volume_backend {
    BACKEND_AUTO,
    BACKEND_DM_CRYPT,
    BACKEND_FUSE
};

enum reclaim_mode {
    RECLAIM_AUTO, /* unless the image's whole size has been reserved */
    RECLAIM_YES,
    RECLAIM_NO
};

struct volume_spec {
    char account[ACCOUNT_NAME_MAX + 1];
    uint32_t uid, gid;
    enum scratch_type type;
    enum key_source key;
    enum volume_backend backend;
    uint64_t size;
    char key_command[4096]; /* words, as words_split() reads them */
};

struct volume_ready {
    char device[64]; /* holds the ext4; stays valid while the mount's fd is open */
    enum volume_backend backend;
};

struct volume_image {
    uint64_t device, inode; /* 0 for an ephemeral one, which has no name */
    uint64_t data_offset;   /* where the filesystem starts */
    uint32_t is_local, is_reserved;
};

struct volume_facts {
    struct volume_ready ready;
    struct volume_image image;
};
