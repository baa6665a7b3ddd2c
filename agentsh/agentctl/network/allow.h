#pragma once

#include "lib/base/error.h"

/* For an "always": adds HOST:PORT to the account's policy, if its owner may. The caller reloads. */
int allow_as_owner(const char *account, const char *target, struct error *error);
