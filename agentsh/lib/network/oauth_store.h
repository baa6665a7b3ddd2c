/*
 * The file that holds a login. The renewer has only its fd, and so can't replace it by a rename. Instead it
 * writes a new login twice: first as a spare, at OAUTH_LOGIN_MAX, and once that is on the disk, over the old
 * one. Then it cuts the spare off. After a crash at any point, a spare that is whole is the login, and
 * otherwise what comes first.
 */
#pragma once

#include "lib/network/oauth_logins.h"

#define OAUTH_LOGIN_MAX 16384

/* The errors name no file. The caller holds a lock on it, unless it only reads. */
json_t *oauth_store_read(int file, struct error *error);
/* Mends what a crash has left, and takes the room that oauth_store_write() needs, before a token is spent. */
int oauth_store_prepare(int file, struct error *error);
int oauth_store_write(int file, const json_t *login, struct error *error);
