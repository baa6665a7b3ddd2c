/* What the steps of building a sandbox's root share. Each function returns a negative errno if it fails. */
#pragma once

#include "root/init/root.h"

struct builder {
    const struct sealed_plan *plan;
    const struct workspace_choice *choice;
    struct file_rules *landlock;
    int host, root, ledger;
    char *const *cgroups;
};

/*
 * Opens the first `length` bytes of a path in the new root. Unless `type` is 0, it makes what is missing.
 * Parts of the path may be the agent's to change, so no link is followed.
 */
int open_inside(const struct builder *builder, const char *path, size_t length, mode_t type);
/* Returns a detached mount. The flags are a step's. */
int new_filesystem(const char *type, const char *options, unsigned flags);
/* Returns a detached copy of the mounts at `source`, every one of them restricted. */
int clone_tree(int source, unsigned flags);
/* Puts `mount` at the step's target. It takes over `mount`, which may be a negative errno. */
int attach(const struct builder *builder, int mount, const struct sealed_step *step);
/* The file must be new. `binary_size` is 0 for text. */
int write_file(int parent, const char *name, const char *text, size_t binary_size);
bool is_workspace(const struct sealed_plan *plan, const struct sealed_step *step);
