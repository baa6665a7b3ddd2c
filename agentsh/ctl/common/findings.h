/* What is amiss with a policy that still logs in. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum concern {
    CONCERN_WARNING, /* something won't work, or is weaker than it looks */
    CONCERN_DANGER,  /* the agent may reach beyond its sandbox: a fault, to doctor */
};

struct finding {
    enum concern concern;
    char *message; /* may hold names that an agent chose */
    char *cure;
};

struct findings {
    struct finding *items;
    size_t count;
};

void findings_add(struct findings *findings, enum concern concern, const char *cure, const char *format, ...)
    PRINTF_LIKE(4, 5);
size_t findings_count(const struct findings *findings, enum concern concern);
void findings_free(struct findings *findings);
