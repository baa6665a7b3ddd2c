/* The environment that the module gives the login program. */
#pragma once

#include "base/account.h"
#include "policy/plan.h"

#define SECRET_MAX 32768

/* Reads the secrets, and writes the `environment` of a struct login_grant. Returns its size. */
int environment_pack(const struct plan *plan, const struct account *account, char out[GRANT_ENVIRONMENT_MAX],
                     struct error *error);
