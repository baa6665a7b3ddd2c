/* The keeper holds an open volume by one fd. The `volume` program does the opening, and alone sees the key.
 */
#pragma once

#include "lib/base/protocol.h"
#include "root/keeper/core/helpers.h"
#include "root/keeper/core/states.h"
#include "root/keeper/volume/upkeep.h"

struct volume {
    LIST_ENTRY(volume) link;
    unsigned number; /* for the debug log */
    enum volume_state state;
    unsigned users;
    bool ephemeral, was_opened;
    int mount;
    struct volume_facts facts; /* all 0 until it is open */
    struct upkeep upkeep;
    struct helper *opener, *closer;
    struct event *server; /* on the user-space server's pidfd */
    struct error failure;
};

/* The kernel's, such as loop3. Only for one that has been opened. */
static inline const char *volume_device_name(const struct volume *volume)
{
    return volume->facts.ready.device + strlen("/dev/");
}

/* Whether it lasts, and opens without a key of the client's. */
static inline bool volume_has_host_key(const struct volume_spec *spec)
{
    return spec->type == SCRATCH_LUKS && spec->key != KEY_CLIENT;
}

/* The account's own volume while it is opening or open, and otherwise NULL. */
struct volume *volume_lasting(void);
/* Starts the opener ahead, if the account has an image. It loads its libraries, and waits without a key. */
void volumes_anticipate(void);
void volumes_drop_anticipated(void);
/* Begins to open one. `key` is a pipe, or -1. The caller is its first user; a failure leaves it broken. */
struct volume *volume_open_for(const struct volume_spec *spec, int key);
struct volume *volume_use(struct volume *volume);
void volume_leave(struct volume **volume);
/* Whether its server, if it has one, is alive. Its exit may still be waiting in the event queue. */
bool volume_is_sound(const struct volume *volume);

/* Closes what has no user, the lasting one unless it is `held`. */
void volumes_review(bool held, bool has_sessions);
/* Ends any opening, and any check of a filesystem. */
void volumes_interrupt(void);
/* A stopped server would hang its sandboxes, and every sync on the machine. */
void volumes_resume_servers(void);
bool volumes_are_closing_only(void);
bool volumes_are_gone(void);
