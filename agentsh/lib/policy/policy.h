/* Policy text becomes a struct policy. Nothing here touches the system. */
#pragma once

#include "lib/base/files.h"
#include "lib/base/protocol.h"
#include "lib/base/text.h"

#include <stdint.h>

#define POLICY_FILE_MAX 1048576
#define POLICY_LINE_MAX 16384
#define POLICY_VALUES_MAX 4096
#define POLICY_PRESETS_MAX 64

struct policy_key;

/* One value that is in force, and where it was written. */
struct setting {
    const struct policy_key *key;
    char *value;
    char *origin;        /* FILE:LINE, or "built in" */
    bool is_default;     /* it is ours, and not the administrator's choice */
    const char *service; /* the name of its [service], or NULL */
};

/* Whose requests a service takes, where the gateway is to read their bodies. */
enum api {
    API_AUTO, /* by its host */
    API_NONE,
    API_ANTHROPIC,
    API_OPENAI,
    API_GEMINI,
    API_GRAPHQL,
    API_COUNT
};

struct service {
    char *name, *origin;
    bool switched_off; /* by "url =" */
    struct strings url, env, allow, deny;
    const char *header, *basic, *key;
    const char *command, *user, *oauth, *oauth_client, *sigv4;
    uint64_t lifetime; /* 0 unless it is set */
    enum api api;
    struct strings hosted, price;
    struct strings push, push_option, mutation;
};

enum grant_kind {
    GRANT_READ,
    GRANT_WRITE,
    GRANT_TMPFS
};

struct grant {
    enum grant_kind kind;
    char *source; /* on the host; NULL for a tmpfs */
    char *target;
    bool noexec;
    bool mapped;      /* its owner's files appear as the account's */
    bool has_program; /* [filesystem] program asked for it */
    uint64_t size;    /* of a tmpfs */
    const char *origin;
};

enum landlock_mode {
    LANDLOCK_AUTO,
    LANDLOCK_REQUIRED,
    LANDLOCK_OFF
};
enum network_mode {
    NETWORK_NONE,
    NETWORK_ALLOW,
    NETWORK_HOST
};

/* Sizes are in bytes and times in seconds. A string that isn't set is NULL. */
struct policy {
    struct setting *settings;
    size_t setting_count;

    struct {
        struct strings use; /* every preset that was read */
        struct strings accept;
    } policy;
    struct {
        struct grant *grants; /* in mounting order: a parent before what is below it */
        size_t grant_count;
        struct strings etc; /* glob patterns below /etc */
        enum landlock_mode landlock;
        struct strings program, device;
        const char *root;
    } filesystem;
    struct {
        enum scratch_type type;
        uint64_t size;
        enum key_source key;
        enum volume_backend backend;
        uint64_t hold;
        enum reclaim_mode reclaim;
        const char *command;
        const char *path;
    } scratch;
    struct {
        enum network_mode mode;
        struct strings allow, deny, private_ranges, ask, ask_except;
        uint64_t ask_timeout;
        const char *upstream, *upstream_credentials;
    } network;
    struct service *services; /* in the order in which they were first named */
    size_t service_count;
    struct {
        const char *profile; /* "default", or a path */
        struct strings deny, kill, allow;
        bool subprocesses, containers;
        bool nested;          /* containers = yes turns it on too */
        bool inner_sandboxes; /* nested, as the policy has it */
    } syscalls;
    struct {
        const char *program;
        struct strings commands;
        bool mcp;
    } shell;
    struct {
        struct strings pass, set, secret, path;
    } environment;
    struct {
        uint64_t memory, processes, cpu_percent, time, sessions, volumes, tmp; /* any may be UNLIMITED */
        const char *spend, *tokens;                                            /* see budgets_of() */
    } limits;
    struct {
        uint64_t linger, ready;
        const char *directory; /* "home", "caller" or a path */
    } session;
    struct {
        bool programs;
    } audit;
};

struct policy_text {
    const char *name;
    const char *text;
    size_t size;
    /* Gives a preset's path and text, for the caller to free. With NULL, this text can use none. */
    int (*read_preset)(const char *name, char **path, struct bytes *text, struct error *error);
};

/* Later texts override earlier ones; the first holds the defaults. Free `policy` whatever the result. */
int policy_build(const struct policy_text texts[], size_t count, const char *account, struct policy *policy,
                 struct error *error);
void policy_free(struct policy *policy);

/* That key's setting of `value`, or with NULL its last one. NULL if there is none. */
const struct setting *policy_setting(const struct policy *policy, const char *section, const char *key,
                                     const char *value);
/* Where that setting was written, or NULL. */
const char *policy_origin(const struct policy *policy, const char *section, const char *key,
                          const char *value);
/* The same for a key of that service. */
const char *service_origin(const struct policy *policy, const struct service *service, const char *key,
                           const char *value);
/* NULL if there is none. */
struct service *policy_service(const struct policy *policy, const char *name);

/*
 * A line for each setting, without origins: those that a running sandbox can take on, or else all the others.
 * Two policies that give the same texts mean the same.
 */
char *policy_fingerprint(const struct policy *policy, bool live);
/* Makes a policy that has only the settings of a fingerprint. Free `policy` whatever the result. */
int policy_restore(const char *fingerprint, struct policy *policy, struct error *error);

static inline bool policy_limits_commands(const struct policy *policy)
{
    return !strings_contain(&policy->shell.commands, "*");
}

/* Whether agentsh splits commands itself, and the keeper rules on what a login starts. */
static inline bool policy_limits_exec(const struct policy *policy)
{
    return policy_limits_commands(policy) || !policy->syscalls.subprocesses;
}

/* Whether the agent can make files that the host sees: in a write grant, or a directory as its workspace. */
bool policy_writes_host(const struct policy *policy);

/* A write grant in which new files become another user's, or NULL. */
const struct grant *policy_mapped_write(const struct policy *policy);

struct volume_spec policy_volume_spec(const struct policy *policy, const char *account, uint32_t uid,
                                      uint32_t gid);
