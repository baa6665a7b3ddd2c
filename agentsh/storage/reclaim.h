/*
 * Gives the host back what a volume has freed, by punching holes in the image where ext4 has no data.
 *
 * Discards would need no pause. But a loop device sends "forget this" and "write zeros here" as one and the
 * same request, and a hole decrypts to noise. So the kernel is asked what is free, while nothing can take it.
 */
#pragma once

#include "storage/freeze.h"

#include <stdint.h>

struct reclaim {
    int root;  /* the filesystem's root directory */
    int image; /* open for writing */
    uint64_t data_offset;
};

/*
 * For a volume in use. It does nothing for less than `least` bytes, and otherwise works in short pauses.
 * -EAGAIN means that there was more to do at the deadline.
 */
int reclaim_in_pauses(const struct reclaim *volume, struct freeze *freeze, uint64_t least, int64_t deadline,
                      struct error *error);

/* For a mount that no other process has. */
int reclaim_unshared(const struct reclaim *volume, struct error *error);
