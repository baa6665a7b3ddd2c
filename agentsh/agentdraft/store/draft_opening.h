/* Finding the draft that a command names, or beginning it. */
#pragma once

#include "agentdraft/store/draft.h"

enum draft_access {
    DRAFT_EXISTING,
    DRAFT_OR_NEW,
    DRAFT_GLANCE, /* only its record, even while another agentdraft has it */
};

/* Finds the project around the working directory, and locks its draft. `name` may be NULL. */
int draft_open(const char *agent, const char *name, enum draft_access access, struct project *project,
               struct draft *out, struct error *error);
/* For a project that may be gone. */
int draft_open_by_path(const char *project, const char *agent, const char *name, struct draft *out,
                       struct error *error);
