/* Podman runs crun through us, for every container and every step of a build, whichever client asked. */
#pragma once

#include "lib/base/text.h"

/* Has the container trust the account's CA, and gives the words with which to run crun. */
int crun_prepare(char **argv, struct strings *words, struct error *error);
