#include "agentdraft/agent/edit_watch.h"

#include "lib/git/trees.h"

void list_newly_applied(const struct conversation *conversation, struct strings *out)
{
    const struct draft *const draft = conversation->draft;
    AUTO_CHANGES changes = {0};
    struct error ignored; /* the project has pruned the old base; those files are judged by content */

    if (trees_compare(&draft->store, (struct comparison){conversation->own_base, draft->base}, &changes,
                      &ignored) == 0)
        changes_list_paths(&changes, out);
}

int watch_files(struct conversation *conversation, const struct strings *applied, struct error *error)
{
    return ask_with_list(conversation, "watch", applied, REPLY_OK, NULL, error);
}
