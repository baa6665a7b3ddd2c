/* What the person's side keeps about a draft: a record, and a git repository of its own, the store. */
#pragma once

#include "agentdraft/common/project.h"

enum journal_state {
    JOURNAL_APPLYING,
    JOURNAL_APPLIED,
    JOURNAL_UNDOING,
    JOURNAL_UNDONE,
    JOURNAL_BRANCHED,
};

/* An apply. It is on disk before the first file changes. */
struct journal {
    enum journal_state state;
    struct object_id before, after; /* the files that it writes; for a branch, `after` is its commit */
    struct object_id base_before, base_after;
    struct object_id permissions; /* a list: see apply/permissions.h */
    struct strings private_files; /* version 0.2.0 noted only which deleted files were private */
    char *branch;
    bool is_redone;
    struct strings reverts; /* the paths where the person accepted one; sorted */
    struct strings rewinds; /* the collection's word, if all of the draft's changes were taken */
};

struct draft {
    char *directory; /* holds the record and the store */
    int lock;
    struct repository store;

    char *project, *agent, *name;
    char *folder; /* its checkout's name */
    int64_t created;
    bool has_history;
    struct strings includes; /* from the project's top */
    struct strings borrows;  /* likewise */
    struct strings excludes; /* as the lines of a .gitignore there */

    /*
     * Trees of files. The base is what both sides have in common, and empty until the first is lent. The
     * draft itself keeps it, with a mark. Ours counts only while the draft still has our mark: an apply or an
     * undo has then moved it on.
     */
    struct object_id base;
    int64_t mark;
    struct strings bases;    /* all that the draft may name as its base, the latest last */
    struct object_id sent;   /* the last that the agent was sent */
    struct object_id result; /* the last that came back */
    struct strings commits;  /* each that was lent, with the latest HEAD last */
    struct object_id staged; /* the person's index, as it was last lent */
    struct strings starts;   /* each HEAD and index that was lent, the first HEAD first */

    /* What diff last showed: the change between two trees, and "TREE NAME" for each piece of other work. */
    struct object_id seen_base, seen;
    struct strings seen_work;

    struct journal *applies; /* the one that was last made, undone or redone comes last */
    size_t apply_count;

    /* For a draft of version 0.2.0, which began in the account's plain workspace. */
    struct strings plain_sent; /* the trees that were sent there, the latest last */
    bool has_plain_copy;
};

#define AUTO_DRAFT CLEANUP(draft_free) struct draft

#define DEFAULT_NAME "default"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define STAGING_FOLDER ".agentdraft-staging" /* at the project's top, while files are being replaced */

/* Where all drafts are kept. The caller frees it. */
int drafts_directory(char **out, struct error *error);

/* Adds the directory of each. */
int drafts_list(struct strings *out, struct error *error);

/* -ENOENT if there is no record. Unless it may `wait`, as draft_open_directory(). */
int draft_lock_and_read(const char *directory, bool wait, struct draft *out, struct error *error);
/* -EBUSY if another agentdraft has it, with `out` filled in all the same. */
int draft_open_directory(const char *directory, struct draft *out, struct error *error);

/* Makes the store if it is missing, and lets it read the project's objects. */
int draft_prepare_store(struct draft *draft, const struct project *project, struct error *error);
/* These write all at once, and durably. */
int draft_write_file(const struct draft *draft, const char *name, const char *text, struct error *error);
int draft_save(const struct draft *draft, struct error *error);
int draft_delete(const struct draft *draft, struct error *error);
void draft_free(struct draft *draft);

/* Whether the path is, or lies in, one that the draft borrows. */
bool draft_borrows(const struct draft *draft, const char *path);

/* Notes a tree that the draft is about to get as its base. */
void draft_allow_base(struct draft *draft, struct object_id tree);

void journal_free(struct journal *journal);
/* Adds a journal at the end. */
struct journal *journal_add(struct draft *draft, struct journal journal);
struct journal *journal_move_to_end(struct draft *draft, struct journal *journal);
void journal_remove(struct draft *draft, struct journal *journal);
/* The one that was cut short, or NULL. */
struct journal *journal_unsettled(const struct draft *draft);

/* Fails, with the cure, if an apply or an undo was cut short. */
int draft_require_settled(const struct draft *draft, struct error *error);

/* Leaves only NAME_CHARACTERS. */
void replace_odd_characters(char *name);

/* These the caller frees: a file in its directory, its checkout, its sandbox's name, and "bot" or "bot --name
 * x". */
char *draft_file(const struct draft *draft, const char *name);
char *draft_checkout(const struct draft *draft);
char *draft_sandbox(const struct draft *draft);
char *draft_arguments(const struct draft *draft);
char *draft_arguments_for(const char *agent, const char *name);
