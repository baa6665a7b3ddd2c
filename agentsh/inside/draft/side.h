/*
 * The agent's side of one draft.
 *
 * The agent works in the checkout, and may do what it likes with its .git. The mirror is a second repository
 * for the same files, which records their bytes as they are, and holds the draft's base.
 */
#pragma once

#include "lib/draft/draft_protocol.h"
#include "lib/git/folders.h"
#include "lib/git/trees.h"

struct side {
    const char *folder, *checkout, *mirror;
    int root;                  /* an fd of the checkout */
    struct repository store;   /* the mirror */
    struct repository own;     /* the checkout's .git */
    char *scratch;             /* in memory, as the volume may be full */
    struct strings lent_paths; /* what a merge has written; a new draft has none */
    uint64_t bytes_wanted;     /* by a file that git couldn't finish, and has deleted again */
    bool was_full;             /* until a failed step was tidied away */
    bool is_new;               /* and so is removed again after a failure */
};

/* Each gets the words after its name, as many as main.c's table asks for, and sends the reply if it succeeds.
 */
typedef int request_handler(struct side *side, char *const words[], struct error *error);

request_handler request_open, request_create, request_mark, request_has, request_receive, request_put,
    request_pack;
request_handler request_spare_volume, request_snapshot, request_checkout, request_merge, request_history;
request_handler request_survey, request_take, request_tip, request_delete, request_forget;

int reply(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
int reply_list(const struct strings *items, struct error *error);
/* These read no further than they must, as a pack may follow. read_words() returns 0 at the end, or else 1.
 */
int read_words(struct strings *out, struct error *error);
int read_list(struct strings *out, struct error *error);
int parse_id(const char *word, struct object_id *out, struct error *error);

/* For the caller to free. */
char *mirror_file(const struct side *side, const char *name);
/* All at once. A file that isn't there reads as an empty list. */
int list_save(const char *path, const struct strings *items, char ending, struct error *error);
int list_load(const char *path, struct strings *out, struct error *error);

/* Whether the checkout has a .git. If so, side->own is ready for use. */
bool open_own_repository(struct side *side);
bool is_volume_full(const struct side *side);
/* Whatever the modes of the folders in them. */
int remove_by_force(const struct strings *paths, struct error *error);
int remove_draft(const char *folder, struct error *error);
