/* Comparing changed files line by line with versions that they had earlier. */
#pragma once

#include "agentdraft/review/hunks.h"

/* Where an earlier version is from. Each is guarded more closely than the one before. */
enum era {
    ERA_HISTORY,   /* all that came since must be gone, and undone in some hunk, or word by word */
    ERA_ELSEWHERE, /* a hunk that came since must be undone, as the suspicion says */
    ERA_DRAFT,     /* or else all of them written over */
};

struct earlier_version {
    struct version version;
    enum era era;
    enum suspicion suspicion;
};

struct suspect {
    struct earlier_version *versions;
    size_t count;
    struct changes edits;   /* each since the draft began, but for the latest */
    struct changes applied; /* what the agent wrote there itself */
    bool needs_all_history; /* its last commit is written over, so it may have gone back further */
};

/* There is one for each of the changes. */
struct suspects {
    const struct changes *changes;
    struct suspect *items;
    bool was_rewound; /* git may have put any file back, whole */
};

#define AUTO_SUSPECTS CLEANUP(suspects_free) struct suspects

struct suspects suspects_make(const struct changes *changes);
void suspects_free(struct suspects *suspects);
struct suspect *suspect_of(const struct suspects *suspects, const struct change *change);
void suspect_add(struct suspect *suspect, struct earlier_version earlier);
void suspect_add_edit(struct suspect *suspect, const struct change *edit);

/* Adds each path that undoes work since one of its versions, and then forgets the versions. */
int suspects_judge(const struct repository *store, bool is_partial, struct suspects *suspects,
                   struct strings *out, struct error *error);
