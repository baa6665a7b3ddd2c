/*
 * The actions of `agentctl volume`, which the table in volume_command.c lists. Wherever one is killed,
 * nothing is lost and it can be run again.
 */
#pragma once

#include "storage/luks.h"

struct volume_request {
    struct volume_spec spec;
    const char *operand; /* the one after NAME */
    const char *key_file, *new_key_file;
    bool json, yes, repair, delete;
};

int volume_info(const struct volume_request *request, struct error *error);

int volume_rotate_key(const struct volume_request *request, struct error *error);
int volume_add_recovery(const struct volume_request *request, struct error *error);

int volume_check(const struct volume_request *request, struct error *error);
int volume_grow(const struct volume_request *request, struct error *error);
int volume_snapshot(const struct volume_request *request, struct error *error);
int volume_rollback(const struct volume_request *request, struct error *error);
int volume_adopt(const struct volume_request *request, struct error *error);
