/* Carries out a layout. */
#pragma once

#include "planner/layout.h"

/* Builds the root and pivots into it. The caller is alone in a new mount namespace, as PID 1 of a new PID
 * one. */
int root_enter(const struct layout *layout, const struct account *account, struct error *error);
