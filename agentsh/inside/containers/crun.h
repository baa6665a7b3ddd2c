/* Podman runs crun through us, for every container and every step of a build, whichever client asked. */
#pragma once

#include "lib/base/text.h"

/* Fits the container to the sandbox, has it trust the account's CA, and gives the words for crun. */
int crun_prepare(char **argv, struct strings *words, struct error *error);
