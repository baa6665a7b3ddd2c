/* A draft's list of applies. */
#include "agentdraft/store/draft.h"

void journal_free(struct journal *journal)
{
    strings_free(&journal->private_files);
    strings_free(&journal->reverts);
    strings_free(&journal->rewinds);
    free(journal->branch);
}

struct journal *journal_add(struct draft *draft, struct journal journal)
{
    struct journal *const added = APPEND(draft->applies, draft->apply_count);
    *added = journal;
    return added;
}

struct journal *journal_move_to_end(struct draft *draft, struct journal *journal)
{
    struct journal *const last = &draft->applies[draft->apply_count - 1];
    const struct journal moved = *journal;

    memmove(journal, journal + 1, (size_t)(last - journal) * sizeof(*journal));
    *last = moved;
    return last;
}

void journal_remove(struct draft *draft, struct journal *journal)
{
    journal_free(journal_move_to_end(draft, journal));
    draft->apply_count--;
}

struct journal *journal_unsettled(const struct draft *draft)
{
    FOR_EACH_IN (journal, draft->applies, draft->apply_count)
        if (journal->state == JOURNAL_APPLYING || journal->state == JOURNAL_UNDOING)
            return journal;
    return NULL;
}
