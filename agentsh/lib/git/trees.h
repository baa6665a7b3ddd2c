/* Comparing, editing and merging trees of files, in a repository that converts nothing. */
#pragma once

#include "lib/git/git.h"

#define MODE_FILE 0100644U
#define MODE_EXECUTABLE 0100755U
#define MODE_LINK 0120000U
#define MODE_SUBMODULE 0160000U

/* A mode of 0 means that there is no such file. */
struct version {
    unsigned mode;
    struct object_id id;
};

static inline bool same_version(const struct version *a, const struct version *b)
{
    return a->mode == b->mode && (!a->mode || same_object(&a->id, &b->id));
}

struct change {
    char *path;
    struct version old, new;
    bool binary;
    uint64_t insertions, deletions; /* lines, where they were counted */
};

/* Sorted by path. */
struct changes {
    struct change *items;
    size_t count;
};

#define AUTO_CHANGES CLEANUP(changes_free) struct changes

void changes_add(struct changes *changes, const char *path, struct version old, struct version new);
const struct change *changes_find(const struct changes *changes, const char *path);
void changes_list_paths(const struct changes *changes, struct strings *paths);
void changes_free(struct changes *changes);

/* Makes the repository, with those further settings. Whatever .gitattributes says, it converts nothing. */
int store_create(const struct repository *store, const char *object_format, const char *settings,
                 struct error *error);

/* `paths` are git's pathspecs, as the person typed them in the working directory. It may be NULL. */
struct comparison {
    struct object_id from, to;
    const struct strings *paths;
    bool count_lines;
};

/* How to call git diff-tree so that it reads the paths as the person meant them. */
struct git_call comparison_call(const struct repository *store, const struct comparison *comparison);
int trees_compare(const struct repository *store, struct comparison comparison, struct changes *out,
                  struct error *error);
/* The same in two steps, so that other work can go on meanwhile. */
int comparison_start(const struct repository *store, struct comparison comparison, struct git_job *job,
                     struct error *error);
int comparison_finish(struct git_job *job, struct changes *out, struct error *error);

/* Adds the changes that a git command has printed with -z --raw, and perhaps --numstat, but without renames.
 */
int changes_parse(const struct bytes *printed, struct changes *out, struct error *error);
/* Adds "NEW//OLD" for each file that has moved, and sorts the list. */
int trees_find_moves(const struct repository *store, struct object_id from, struct object_id to,
                     struct strings *out, struct error *error);
/* Where the file has come from, by that list, or NULL. */
const char *moved_from(const struct strings *moves, const char *path);
/* Adds both ends of each move of which the paths have one, and sorts them. */
void add_other_ends(const struct strings *moves, struct strings *paths);

int tree_empty(const struct repository *store, struct object_id *out, struct error *error);
/* The tree with the new version of each change. */
int tree_edit(const struct repository *store, struct object_id tree, const struct changes *edits,
              struct object_id *out, struct error *error);
/* The tree with those paths, which are sorted, as `source` has them. */
int tree_take(const struct repository *store, struct object_id tree, struct object_id source,
              const struct strings *paths, struct object_id *out, struct error *error);
/* A tree of just the old or the new versions. */
int tree_of_side(const struct repository *store, const struct changes *changes, bool is_new,
                 struct object_id *out, struct error *error);
/* Gives an index the new version of each change. NULL is the repository's own. */
int index_edit(const struct repository *in, const char *index, const struct changes *edits,
               struct error *error);
/* Writes the new version of each change below a folder. */
int changes_export(const struct repository *store, const struct changes *changes, const char *folder,
                   struct error *error);
/* The tree with those paths as they are on disk now. `root` is an fd of the working tree. */
int tree_refresh(const struct repository *store, int root, struct object_id tree, const struct strings *paths,
                 struct object_id *out, struct error *error);
/* The same for an index file, or with NULL the store's own. Whatever isn't a file or a link is taken out. */
int index_refresh(const struct repository *store, int root, const char *index, const struct strings *paths,
                  struct error *error);
/* With its time, by which git knows which entries are too recent to trust. */
int index_copy(const char *from, const char *to, struct error *error);

/* As conflict markers name them. */
#define MY_SIDE "yours"
#define THEIR_SIDE "draft"

struct conflict {
    char *path;
    struct version base, mine, theirs;
};

struct merge {
    struct object_id tree; /* with markers, where there are conflicts in text */
    struct conflict *conflicts;
    size_t conflict_count;
};

#define AUTO_MERGE CLEANUP(merge_free) struct merge

int trees_merge(const struct repository *store, struct object_id base, struct object_id mine,
                struct object_id theirs, struct merge *out, struct error *error);
void merge_free(struct merge *merge);
/* The tree with as much of that change as merges cleanly, file by file. With none, if git can't read it. */
struct object_id tree_with_change(const struct repository *store, struct object_id tree,
                                  struct object_id from, struct object_id to);
/* The same, for a caller that must know if git fails. */
int tree_make_change(const struct repository *store, struct object_id tree, struct object_id from,
                     struct object_id to, struct object_id *out, struct error *error);
