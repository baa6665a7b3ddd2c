/* Which account has which range of ids for its containers. A name keeps its range for good. */
#pragma once

#include "lib/base/container_names.h"
#include "lib/base/text.h"

#include <stdint.h>

struct id_range {
    char owner[256];
    uint64_t first, count;
};

/* Reads NAME:FIRST:COUNT. False for any other line. */
bool id_range_parse(const char *line, struct id_range *out);

static inline bool is_container_id(uint32_t id)
{
    return id >= ID_RANGES_START && id < ID_RANGES_END;
}

/* Sets *first to the account's first id, or to 0 if it has none. Fails if anyone else has one of them. */
int id_range_of(const char *account, uint32_t *first, struct error *error);
/* Gives it a free range, unless it has one. The caller holds the lock on the set-up. */
int id_range_grant(const char *account, struct error *error);
/* The files that id_range_of() reads. */
void id_ranges_list_consulted(struct strings *paths);
