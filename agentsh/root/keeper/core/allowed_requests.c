#include "root/keeper/core/allowed_requests.h"

#include "lib/audit/events/log_entry.h"
#include "lib/audit/events/program_event.h"
#include "lib/base/cleanup.h"
#include "root/keeper/core/states.h"

#define IN(state) (1U << (state))
#define ALWAYS (~0U)
/* Its processes may outlast its login program, in a shared sandbox. */
#define WHILE_IT_HAS_PROCESSES                                                                               \
    (IN(SESSION_RUNNING) | IN(SESSION_ENDING) | IN(SESSION_KILLED) | IN(SESSION_OVER))
#define WHILE_LOGGED_IN (IN(SESSION_RUNNING) | IN(SESSION_ENDING) | IN(SESSION_KILLED))

#define NOTHING                                                                                              \
    {                                                                                                        \
        0, 0                                                                                                 \
    }
#define EXACTLY(count)                                                                                       \
    {                                                                                                        \
        (count), (count)                                                                                     \
    }
#define A_LINE                                                                                               \
    {                                                                                                        \
        0, sizeof(struct error)                                                                              \
    }

struct range {
    size_t least, most;
};

/* Each helper may also say why it fails, with MESSAGE_REFUSED. */
static const struct {
    enum asker asker;
    uint32_t type;
    struct range bytes, fds;
    unsigned states;
} allowed[] = {
    // clang-format off
    /* Who             What                   Bytes                                  Fds                  When */
    {SANDBOX,          CALL_STARTED,          NOTHING,                               NOTHING,             WHILE_IT_HAS_PROCESSES},
    {SANDBOX,          CALL_TOOL,             NOTHING,                               NOTHING,             WHILE_IT_HAS_PROCESSES},
    {SANDBOX,          CALL_WHY,              NOTHING,                               NOTHING,             WHILE_IT_HAS_PROCESSES},
    {SANDBOX,          CALL_WHY_JSON,         NOTHING,                               NOTHING,             WHILE_IT_HAS_PROCESSES},
    {SANDBOX,          CALL_UNLOCK,           NOTHING,                               NOTHING,             WHILE_IT_HAS_PROCESSES},
    {SANDBOX,          CALL_MAP_IDS,          NOTHING,                               NOTHING,             WHILE_IT_HAS_PROCESSES},
    {SANDBOX,          CALL_DRAFT,            NOTHING,                               NOTHING,             IN(SESSION_RUNNING)},
    {LOGIN_PROGRAM,    CALL_CLOSING,          NOTHING,                               NOTHING,             WHILE_LOGGED_IN},

    {MODULE,           MESSAGE_CONFINED,      NOTHING,                               EXACTLY(1),          IN(SESSION_ADMITTED) | IN(SESSION_ENDING) | IN(SESSION_KILLED)},

    {ROOT_AT_SOCKET,   MESSAGE_LOGIN,         EXACTLY(sizeof(struct login_request)), EXACTLY(1),          ALWAYS},
    {ROOT_AT_SOCKET,   MESSAGE_STOP,          NOTHING,                               NOTHING,             ALWAYS},
    {ROOT_AT_SOCKET,   MESSAGE_STATUS,        NOTHING,                               NOTHING,             ALWAYS},
    {ROOT_AT_SOCKET,   MESSAGE_RELOAD,        NOTHING,                               NOTHING,             ALWAYS},
    {ROOT_AT_SOCKET,   MESSAGE_APPROVER,      EXACTLY(sizeof(uint32_t)),             NOTHING,             ALWAYS},
    {ROOT_AT_SOCKET,   MESSAGE_VOLUME_HOLD,   NOTHING,                               NOTHING,             ALWAYS},

    {PROGRAM_PLANNER,  MESSAGE_PLAN,          EXACTLY(sizeof(bool)),                 EXACTLY(2),          ALWAYS},
    {PROGRAM_INIT,     MESSAGE_SANDBOX_READY, A_LINE,                                {1, MESSAGE_FDS_MAX}, IN(SANDBOX_BUILDING)},
    {PROGRAM_INIT,     MESSAGE_RULESET,       NOTHING,                               EXACTLY(1),          ~(IN(SANDBOX_ENDING) | IN(SANDBOX_GONE))},
    {PROGRAM_VOLUME,   MESSAGE_VOLUME_READY,  EXACTLY(sizeof(struct volume_facts)),  {1, 2},              IN(VOLUME_OPENING)},
    {PROGRAM_BPF_LOAD, MESSAGE_HOOKS,         NOTHING,                               EXACTLY(HOOKS_FD_COUNT), ALWAYS},
    {PROGRAM_GATEWAY,  MESSAGE_RENEW,         EXACTLY(sizeof(struct renewal_request)), NOTHING,           ALWAYS},
    {PROGRAM_LOGGER,   MESSAGE_LOG_RECEIPT,   EXACTLY(sizeof(struct log_receipt)),   NOTHING,             ALWAYS},
    {PROGRAM_LOGGER,   MESSAGE_NOTICE,        EXACTLY(sizeof(struct notice)),        NOTHING,             ALWAYS},
    // clang-format on
};

static bool is_within(size_t count, struct range range)
{
    return count >= range.least && count <= range.most;
}

bool request_is_allowed(enum asker asker, const struct message *request, unsigned state)
{
    FOR_EACH (row, allowed)
        if (row->asker == asker && row->type == request->type)
            return is_within(request->size, row->bytes) && is_within(request->fd_count, row->fds) &&
                   (row->states & IN(state));
    return false;
}
