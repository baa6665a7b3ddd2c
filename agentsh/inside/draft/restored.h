/*
 * git restore and git checkout -- FILE leave no trace in the reflog, but they do in the index. That notes a
 * file's time only when the file is as the index has it. So if the index has a version from before an edit
 * that the person lent, a later time shows that the file has been without that edit.
 */
#pragma once

#include "inside/draft/side.h"

/* Notes that the person's versions of these files have just been written. NULL stands for all of them. */
int note_lending(const struct side *side, const struct changes *writes, struct error *error);
/*
 * Adds each file that differs between `base` and `files`, and that git has put back since it was lent, or has
 * taken away for a sparse checkout or an unrelated branch.
 */
int list_restored(const struct side *side, struct object_id base, struct object_id files, struct strings *out,
                  struct error *error);
