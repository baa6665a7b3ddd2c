/* [filesystem] root: the programs and libraries of an unpacked image, in place of the host's. */
#pragma once

#include "blueprint/layout.h"

/* Passes a plan without one. */
int image_check(const struct plan *plan, struct error *error);
/* Lends what the image has at each path that fits the pattern, unless the layout has something there. */
void image_lend(const struct plan *plan, const char *pattern, unsigned flags, struct layout *layout);
/* After its programs: lays agentsh's own over them. */
void image_add_own_programs(struct layout *layout);

/* The image's directory, without links. */
char *image_top(const struct plan *plan);
