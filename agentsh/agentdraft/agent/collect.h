/* Bringing the agent's work into the store, as objects that nobody trusts. */
#pragma once

#include "agentdraft/agent/conversation.h"

#define DEFAULT_BYTE_LIMIT (UINT64_C(1) << 30)

struct collect_request {
    uint64_t byte_limit;
    int64_t deadline;              /* 0 for none */
    const char *work;              /* a piece of other work to fetch too, or NULL */
    bool wants_commits;            /* of that, or of HEAD */
    const struct project *past_of; /* if reverts are to be looked for, which needs all that it has lent */
};

struct collection {
    /* From the base to the checkout's files. For a piece of other work, trees of just the files that it
     * changes. */
    struct object_id from, to;
    struct object_id tip; /* empty if there is no commit */

    struct strings work;    /* the name of each piece that isn't among the checkout's files, as in stash:0 */
    char *trouble;          /* why there may be more, or NULL */
    struct strings origins; /* commits that the files may have gone back to; unchecked */
    char *rewinds;  /* a word that changes each time git puts files back, as stash and reset do; or NULL */
    bool is_behind; /* its HEAD lacks commits that it was lent, or did until a run */
    struct strings restored;  /* files that git has put back, or taken away; sorted */
    struct strings unsettled; /* files with the markers of a merge that stopped there; sorted */
    struct strings lost; /* lent trees and commits that the project has pruned and the draft lacks; sorted */
};

#define AUTO_COLLECTION CLEANUP(collection_free) struct collection

/* In a login of its own, sets draft->base and draft->result as the draft has them now, and saves that. */
int collect(struct draft *draft, const struct collect_request *request, struct collection *out,
            struct error *error);
void collection_free(struct collection *collection);

/* Reads the value of --limit, which may be NULL. Returns false after printing what is wrong. */
bool parse_limit(const char *text, uint64_t *out);
