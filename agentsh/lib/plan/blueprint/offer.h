/* Steps that no policy asked for. Each gives way to whatever the policy puts in its place. */
#pragma once

#include "lib/plan/blueprint/layout.h"

/* Whether no grant lies at `path`, above it or below it. */
bool grants_leave_free(const struct policy *policy, const char *path);

/* Whether a grant or a step lies at `path` or above it, or else below it, where only a directory has room. */
bool layout_is_taken(const struct layout *layout, const struct policy *policy, const char *path,
                     bool is_directory);

/* Adds the step and returns it, unless a grant or an earlier step overlaps its target. */
struct step *layout_offer(struct layout *layout, const struct policy *policy, enum step_kind kind,
                          const char *target, const char *source, unsigned flags);

/* The step that writes that file, or NULL. */
struct step *layout_file_at(struct layout *layout, const char *path);
/* The copy of the host's file, or else a new and empty one. NULL if the policy has put something there. */
struct step *layout_settings_file(struct layout *layout, const struct policy *policy, const char *path);
