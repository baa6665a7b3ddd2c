/* The ids and places that [syscalls] containers = yes gives an account. */
#pragma once

#include "lib/base/paths.h"

/*
 * Each range is a block of ID_RANGE_SIZE. They lie above those of useradd, systemd-nspawn and SSSD, and below
 * systemd's foreign ids and FreeIPA's.
 */
#define ID_RANGE_SIZE 0x10000U
#define ID_RANGES_START 0x78000000U
#define ID_RANGES_END 0x7ffe0000U
/* In the format of /etc/subuid. They stay out of that file, so that no setuid newuidmap honours them. */
#define ID_RANGES_FILE CONFIG_DIR "/ids"

#define CONTAINERS_PROGRAM LIBEXEC_DIR "/containers"
#define CONTAINER_COMMANDS LIBEXEC_DIR "/container-commands" /* docker and the like: links to that */
#define CONTAINER_SETTINGS PREFIX "/share/agentsh/containers"
#define PODMAN "/usr/bin/podman"
#define CRUN "/usr/bin/crun"
#define COMPOSE "/usr/bin/docker-compose"

/*
 * Inside a sandbox. The first is Podman's runtime directory. Its store remembers the path, so that has no uid
 * in it, which a clone changes.
 */
#define CONTAINERS_RUN RUN_DIR "/containers"
#define DOCKER_SOCKET CONTAINERS_RUN "/docker.sock"
#define SANDBOX_IDS RUN_DIR "/ids"      /* there only if the account has its range */
#define SHARED_IMAGES RUN_DIR "/images" /* in a draft: the plain workspace's, read-only */
/* Below the workspace. */
#define CONTAINERS_HOME "/.local/share/containers"
