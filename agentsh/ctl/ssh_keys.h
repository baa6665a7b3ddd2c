/* Public keys, and the authorized_keys in an account's home on the host. */
#pragma once

#include "base/account.h"

/* Appends each key line of `text`, tidied, and refuses anything else. Pure; `path` is for the message. */
int ssh_keys_parse(const char *path, const char *text, struct strings *keys, struct error *error);
/* The same for a file, or with "-" for standard input. */
int ssh_keys_read(const char *path, struct strings *keys, struct error *error);

/* Call it first. It changes nothing, and refuses a shared home and the account's own links. */
int ssh_keys_check(const struct account *account, struct error *error);
/* Adds the keys that aren't there yet. The home must exist, and what is made in it gets the home's owner. */
int ssh_keys_authorize(const struct account *account, const struct strings *keys, struct error *error);
