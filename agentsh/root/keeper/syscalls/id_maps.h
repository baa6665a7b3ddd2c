/* What the setuid newuidmap does for other accounts, with one fixed map. */
#pragma once

#include "root/keeper/syscalls/calls.h"

/* For CALL_MAP_IDS. Returns a negative errno on failure. */
int id_maps_write(const struct call *call);
