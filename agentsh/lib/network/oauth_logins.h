/*
 * A login is a JSON object with a refresh_token, and perhaps an access_token with its expires_at, a
 * client_id, a client_secret and an account_id. Each text is printable ASCII. Everything here is pure, and no
 * error quotes a secret.
 */
#pragma once

#include "lib/base/files.h"
#include "lib/base/json.h"

#include <time.h>

/* Takes a refresh token alone, a login, or the file in which Codex, Gemini CLI or gcloud keeps one. */
json_t *oauth_login_parse(const char *text, struct error *error);

/* The body that asks for a new access token. `client` is "ID" or "ID SECRET", or NULL; the login's own wins.
 */
struct bytes oauth_request_body(const json_t *login, const char *client, bool as_json);
/* Fails unless it brings an access token. Even then, `login` has the next refresh token if one came. */
int oauth_take_answer(json_t *login, unsigned status, const struct bytes *answer, time_t now,
                      struct error *error);
