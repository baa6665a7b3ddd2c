/* What systemd starts for an account at its login. Without systemd these do nothing. */
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

int user_units_restrain(uid_t uid, struct error *error);
int user_units_restore(uid_t uid, struct error *error);
