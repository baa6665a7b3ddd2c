/* Containers' health checks, for which compose and Testcontainers wait. Podman leaves their timing to
 * systemd. */
#pragma once

#include "lib/base/container_names.h"

#define STARTS_FIFO CONTAINERS_RUN "/starts"

/* Reports that a container starts. Ignores a name that isn't Podman's, such as that of a build's step. */
void health_note_start(const char *name);
/* Checks each container that is reported on `starts`, for as long as it runs. */
_Noreturn void health_serve(int starts);
