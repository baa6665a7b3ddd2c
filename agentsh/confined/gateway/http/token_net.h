/*
 * Blots a token out of an answer that a stored key earned, where the gateway didn't know the server for an
 * issuer. It reads the top level of a JSON object as it passes, so any size will do, and no length changes.
 */
#pragma once

#include "confined/gateway/http/head.h"

/* A shorter value is no token. So many bytes of one may wait for the rest. */
#define TOKEN_SIZE_MIN 16

/* In any case, it catches OAuth's names for a token, and a "token" that is a JWT. */
enum mesh {
    MESH_NONE,
    MESH_WIDE, /* not in a stored file. To many an API, "token" is a job's name or a currency */
    MESH_FINE, /* any "token": for a password, which is what a registry's issuer takes */
};

/* It starts as zeros, but for the mesh. */
struct token_net {
    enum mesh mesh;
    bool has_blotted;

    size_t depth;
    bool is_in_string, is_escaped, is_at_value, is_blotting;
    char name[sizeof("refresh_token")];
    size_t name_size;
    char held[TOKEN_SIZE_MIN];
    size_t held_size;
};

void token_net_see_head(struct token_net *net, const struct head *response);
/* Changes the body's next bytes in place. Unless `is_last`, it may keep a few back for the next call. */
void token_net_pass(struct token_net *net, struct evbuffer *body, bool is_last);
