/* Tells whether a sandbox that was built ahead still shows the host as it is. */
#pragma once

#include "planner/layout.h"

/* Text that changes when a source of the layout, the host's /etc or its mounts do. The caller frees it. */
char *host_stamp(const struct layout *layout);
