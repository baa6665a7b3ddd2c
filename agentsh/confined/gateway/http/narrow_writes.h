/* Requests whose body says what they would change: a git push, GraphQL, and the release of an LFS lock. */
#pragma once

#include "confined/gateway/bodies/held_body.h"
#include "confined/gateway/http/git_push.h"
#include "confined/gateway/http/graphql.h"

#define WRITE_BODY_MAX (4 << 20) /* of those in JSON */

enum write_kind {
    WRITE_UNREAD,
    WRITE_PUSH,
    WRITE_GRAPHQL,
    WRITE_LFS_UNLOCK,
};

/* It starts as zeros. */
struct narrow_write {
    enum write_kind kind;
    bool needs_body, is_judged;
    struct push_reader *push;
    struct subjects subjects;
};

/* A push that no rule allows is read too, as only then can git be told why. It never passes. */
enum write_kind write_kind_of(const struct service *service, const struct head *request, const char *path,
                              bool is_allowed);
/* Returns whether it passes so far. */
bool write_judge_head(struct narrow_write *write, const struct head *request, const char *path,
                      struct verdict *verdict);
/* Takes what has come of the body. Once it is judged, the rest of a push is left in `upload`. */
void write_take_body(struct narrow_write *write, struct held_body *body, struct evbuffer *upload,
                     bool is_whole, const char *path, struct verdict *verdict);
/* Writes a refusal as the client shows it, and returns its type. It may change *status. */
const char *write_refusal(const struct narrow_write *write, const struct refusal *refusal, unsigned *status,
                          struct evbuffer *out);
void write_free(struct narrow_write *write);

static inline bool write_is_probe(const struct narrow_write *write)
{
    return write->push && write->push->stage == PUSH_PROBE;
}
