#include "agentdraft/apply/applying.h"

#include "agentdraft/apply/file_writer.h"
#include "agentdraft/lend/recording.h"
#include "agentdraft/review/hunk_picking.h"
#include "agentdraft/review/other_work.h"
#include "agentdraft/review/reverts.h"
#include "agentdraft/review/summary.h"
#include "lib/base/words.h"

#define TRIES_AFTER_A_SAVE 2

int check_still_as_seen(const struct apply_request *request, const struct draft *draft, const char *work,
                        const struct collection *collection, struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    AUTO_FREE char *word = shell_word(work ? work : "");

    if (!has_changed_since_seen(draft, work, collection, error))
        return 0;
    if (request->yes)
        return fail(error, EAGAIN,
                    "the draft has changed since your last diff, so nothing was changed; first run "
                    "agentdraft diff %s%s%s",
                    arguments, work ? " --from " : "", work ? word : "");
    say("the draft has changed since your last diff");
    return 0;
}

static int make_plan(const struct apply_request *request, const struct project *project,
                     const struct draft *draft, struct merge_request merge, struct merge_plan *plan,
                     struct error *error)
{
    merge.markers = request->markers;
    merge.skip_conflicts = request->skip_conflicts;

    const int r = merge_plan_make(draft, project, merge, plan, error);
    if (r != -EEXIST)
        return r;
    if (request->skip_conflicts)
        return fail(error, EEXIST,
                    "nothing was changed; move your own files back, or name the paths to apply");
    if (plan->has_only_reverts)
        return fail(
            error, EEXIST,
            "nothing was changed; add --skip-conflicts to keep your work, or --accept-reverts to take those "
            "changes too");
    if (!plan->needs_markers)
        return fail(error, EEXIST,
                    "nothing was changed; add --skip-conflicts to leave those files as they are");
    return fail(error, EEXIST,
                "nothing was changed; add --markers to get both versions of the lines in your file, or "
                "--skip-conflicts to leave those files as they are");
}

static int show_and_ask(const struct apply_request *request, const struct project *project,
                        const struct merge_plan *plan, struct error *error)
{
    if (!plan->writes.count)
        return 0;
    summary_print(stdout, project, &plan->writes);
    return require_yes(request->yes,
                       request->undo ? "Undo the last apply, with these changes?" : "Apply these changes?",
                       error);
}

static void tell_of_markers(const struct merge_plan *plan)
{
    if (plan->marked.count)
        say("these now hold conflict markers, for you or the agent's next run to settle:");
    say_names(&plan->marked);
}

/* What is left to do of the journal, in the direction that its state gives. */
static struct merge_request rest_of(const struct journal *journal)
{
    if (journal->state == JOURNAL_UNDOING)
        return (struct merge_request){journal->after, journal->before, journal->after};
    return (struct merge_request){journal->before, journal->after, journal->before};
}

/* A file that the person saves meanwhile is merged anew. If that conflicts, the journal stays unfinished. */
static int write_all_files(const struct project *project, struct draft *draft, struct journal *journal,
                           const struct merge_plan *plan, struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    AUTO_STRINGS left_alone = {0};

    int r = plan->writes.count ? write_files(draft, journal, project, plan, &left_alone, error) : 0;
    if (r != SOME_WERE_SAVED)
        return r;
    say("these changed, or were open for writing, as they were to be replaced; your version was kept:");
    say_names(&left_alone);

    for (int tries = 0; tries < TRIES_AFTER_A_SAVE && (r == SOME_WERE_SAVED || r == -EAGAIN); tries++) {
        AUTO_MERGE_PLAN rest = {0};
        strings_free(&left_alone);
        r = merge_plan_make(draft, project, rest_of(journal), &rest, error);
        if (r == 0 && rest.writes.count)
            r = write_files(draft, journal, project, &rest, &left_alone, error);
    }
    if (r == 0) {
        say("the change is now merged into those too");
        return 0;
    }
    return fail(
        error, EAGAIN,
        "the other files are written; for those, run agentdraft apply %s%s, if need be with --markers or "
        "--skip-conflicts",
        arguments, journal->state == JOURNAL_UNDOING ? " --undo" : "");
}

/* What is skipped stays out of the base, and so is still among the draft's changes. */
static int leave_out_of_base(const struct draft *draft, struct journal *journal,
                             const struct strings *skipped, struct error *error)
{
    AUTO_CHANGES changes = {0};

    if (!skipped->count)
        return 0;
    const int r = trees_compare(&draft->store, (struct comparison){journal->base_before, journal->base_after},
                                &changes, error);
    if (r < 0)
        return r;
    /* A file that the person has moved has another name there. */
    FOR_EACH_IN (path, skipped->items, skipped->count)
        if (!changes_find(&changes, *path))
            journal->base_after = journal->base_before;
    return tree_take(&draft->store, journal->base_after, journal->base_before, skipped, &journal->base_after,
                     error);
}

/* The base moves on only from where it was when the changes were collected. */
static int carry_out(const struct project *project, struct draft *draft, struct journal *journal,
                     const struct merge_plan *plan, bool moves_base, struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);

    int r = write_all_files(project, draft, journal, plan, error);
    if (r < 0)
        return r;

    journal->state = JOURNAL_APPLIED;
    if (moves_base && same_object(&draft->base, &journal->base_before))
        draft->base = journal->base_after;
    if (same_object(&draft->base, &draft->result))
        draft->seen = draft->seen_base = (struct object_id){""};
    r = draft_save(draft, error);
    if (r < 0)
        return fail(error, -r, "%s; the files are applied: mend that, and run the same command again",
                    error->text);
    tell_of_markers(plan);
    printf("Applied. To take it back: agentdraft apply %s --undo\n", arguments);
    return 0;
}

/* Narrows `to` to the changes at the paths that were asked for. */
static int choose_changes(const struct apply_request *request, const struct draft *draft,
                          struct object_id from, struct object_id *to, struct error *error)
{
    AUTO_CHANGES chosen = {0};

    if (!request->paths->count)
        return 0;
    FOR_EACH_IN (path, request->paths->items, request->paths->count) {
        AUTO_CHANGES matched = {0};
        const struct strings one = {path, 1};
        const int r = trees_compare(&draft->store, (struct comparison){from, *to, &one}, &matched, error);
        if (r < 0)
            return r;
        if (!matched.count && **path != ':')
            return fail(error, ENOENT, "the draft has no change at %s, so nothing was applied", *path);
    }
    const int r =
        trees_compare(&draft->store, (struct comparison){from, *to, request->paths}, &chosen, error);
    return r < 0 ? r : tree_edit(&draft->store, from, &chosen, to, error);
}

static int list_reverts(const struct apply_request *request, const struct project *project,
                        const struct draft *draft, const struct collection *collection, struct strings *out,
                        struct error *error)
{
    if (request->accept_reverts)
        return 0;
    const int r =
        (request->work ? find_reverts_in_work : find_reverts)(draft, project, collection, out, error);
    if (r < 0)
        say("%s", error->text);
    return r < 0
               ? fail(error, -r,
                      "nothing was changed; read the diff, and add --accept-reverts to apply it all the same")
               : 0;
}

/* A file no longer takes back the person's work once they have left the hunk that does. */
static int choose_hunks(const struct apply_request *request, const struct project *project,
                        const struct draft *draft, const struct collection *collection, struct object_id *to,
                        struct strings *reverts, struct error *error)
{
    struct collection picked = *collection;
    AUTO_STRINGS still = {0};

    if (!request->yes && !isatty(STDIN_FILENO))
        return fail(error, EPERM,
                    "there is no terminal to ask on, so nothing was changed; with --yes, -p reads its "
                    "answers from standard input");
    int r = pick_hunks(draft, collection->from, to, error);
    if (r < 0 || !reverts->count)
        return r;
    picked.to = *to;
    r = list_reverts(request, project, draft, &picked, &still, error);

    AUTO_STRINGS earlier = *reverts;
    *reverts = (struct strings){0};
    FOR_EACH_IN (path, earlier.items, earlier.count)
        if (sorted_names_contain(&still, *path))
            strings_add(reverts, *path);
    return r;
}

/* It makes no journal, so the last real apply is the one to undo. */
static int note_nothing_to_write(struct draft *draft, const struct merge_request *merge,
                                 const struct merge_plan *plan, struct object_id new_base,
                                 struct error *error)
{
    if (same_object(&merge->from, &merge->to))
        puts("The draft has no changes to apply.");
    else
        puts(plan->skipped.count ? "Nothing else is left to apply."
                                 : "Your files already have those changes.");
    draft->base = new_base;
    if (same_object(&draft->base, &draft->result))
        draft->seen = draft->seen_base = (struct object_id){""};
    return draft_save(draft, error);
}

/* An undo withdraws the acceptance. Where the search fails, any of the files may be a revert. */
static void note_reverts(const struct project *project, const struct draft *draft,
                         const struct collection *collection, const struct merge_plan *plan,
                         struct journal *journal)
{
    struct error ignored;

    if (find_reverts(draft, project, collection, &journal->reverts, &ignored) < 0)
        changes_list_paths(&plan->writes, &journal->reverts);
    names_sort(&journal->reverts);
}

static int apply_collected(const struct apply_request *request, const struct project *project,
                           struct draft *draft, const struct collection *collection, struct error *error)
{
    AUTO_SELECTION selection = {0};
    AUTO_STRINGS reverts = {0};
    AUTO_MERGE_PLAN plan = {0};
    struct merge_request merge = {collection->from, collection->to, .reverts = &reverts,
                                  .unsettled = request->work ? NULL : &collection->unsettled};
    struct journal journal = {JOURNAL_APPLYING, .base_before = draft->base, .base_after = draft->base};

    int r = list_reverts(request, project, draft, collection, &reverts, error);
    if (r < 0)
        return r;
    r = choose_changes(request, draft, merge.from, &merge.to, error);
    if (r < 0)
        return r;
    if (request->by_hunk && !same_object(&merge.from, &merge.to)) {
        r = choose_hunks(request, project, draft, collection, &merge.to, &reverts, error);
        if (r < 0)
            return r;
        if (same_object(&merge.from, &merge.to)) {
            puts("You took nothing, so nothing was changed.");
            return 0;
        }
    }
    r = record_project(draft, project, &selection, &merge.project_files, error);
    if (r < 0)
        return r;
    r = make_plan(request, project, draft, merge, &plan, error);
    if (r < 0)
        return r;
    if (!request->work)
        r = tree_take(&draft->store, merge.to, draft->base, &plan.skipped, &journal.base_after, error);
    if (r < 0)
        return r;
    if (!plan.writes.count)
        return note_nothing_to_write(draft, &merge, &plan, journal.base_after, error);

    r = show_and_ask(request, project, &plan, error);
    if (r < 0)
        return r;
    r = tree_of_side(&draft->store, &plan.writes, false, &journal.before, error);
    if (r < 0)
        return r;
    r = tree_of_side(&draft->store, &plan.writes, true, &journal.after, error);
    if (r < 0)
        return r;
    if (request->accept_reverts && !request->work)
        note_reverts(project, draft, collection, &plan, &journal);
    if (collection->rewinds && same_object(&journal.base_after, &draft->result))
        strings_add(&journal.rewinds, collection->rewinds);
    return carry_out(project, draft, journal_add(draft, journal), &plan, true, error);
}

int apply_files(const struct apply_request *request, const struct project *project, struct draft *draft,
                struct error *error)
{
    const struct collect_request wanted = {request->limit, .work = request->work,
                                           .past_of = request->accept_reverts ? NULL : project};
    AUTO_COLLECTION collection = {0};

    int r = collect(draft, &wanted, &collection, error);
    if (r < 0)
        return r;
    r = check_still_as_seen(request, draft, request->work, &collection, error);
    if (r < 0)
        return r;
    if (request->work)
        r = set_work_on_base(draft, &collection, error);
    if (r < 0)
        return r;
    if (!request->work)
        tell_of_other_work(draft, &collection);
    return apply_collected(request, project, draft, &collection, error);
}

int repeat_apply(const struct apply_request *request, const struct project *project, struct draft *draft,
                 struct journal *journal, struct error *error)
{
    AUTO_MERGE_PLAN plan = {0};

    /* The draft may have lost those changes since. In its base, they would look like changes that it undoes.
     */
    if (journal->state == JOURNAL_UNDONE)
        journal->is_redone = true;
    else
        say("the last apply was cut short; this only finishes it");
    journal = journal_move_to_end(draft, journal);
    journal->state = JOURNAL_APPLYING;

    int r = make_plan(request, project, draft, rest_of(journal), &plan, error);
    if (r < 0)
        return r;
    r = show_and_ask(request, project, &plan, error);
    if (r < 0)
        return r;
    r = leave_out_of_base(draft, journal, &plan.skipped, error);
    if (r < 0)
        return r;
    return carry_out(project, draft, journal, &plan, !journal->is_redone, error);
}

/* The changes may be on another branch or in a stash, so the undo is kept for when they are back. */
static int refuse_empty_undo(const struct merge_plan *plan, struct error *error)
{
    if (plan->skipped.count)
        return fail(error, EEXIST, "nothing was undone, as all of it conflicts; the undo is kept");
    return fail(error, ENOENT,
                "nothing was undone, as your files don't have the last apply's changes. If those are on "
                "another branch or in a stash, bring them back first; if you took them back yourself, add "
                "--skip-conflicts to pass over that apply");
}

int undo_apply(const struct apply_request *request, const struct project *project, struct draft *draft,
               struct journal *journal, struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    AUTO_MERGE_PLAN plan = {0};
    const bool was_cut_short = journal->state != JOURNAL_APPLIED;

    journal = journal_move_to_end(draft, journal);
    journal->state = JOURNAL_UNDOING;
    int r = make_plan(request, project, draft, rest_of(journal), &plan, error);
    if (r < 0)
        return r;
    const bool is_empty = !plan.writes.count && !was_cut_short;
    if (is_empty && (plan.skipped.count || !request->skip_conflicts))
        return refuse_empty_undo(&plan, error);
    r = show_and_ask(request, project, &plan, error);
    if (r < 0)
        return r;
    r = write_all_files(project, draft, journal, &plan, error);
    if (r < 0)
        return r;

    journal->state = JOURNAL_UNDONE;
    /*
     * The changes leave the base, so that the next run doesn't undo them in the draft as well. Where the
     * person has lent other lines in their place they can't, and the undo counts as an edit of theirs.
     */
    draft->base = tree_with_change(&draft->store, draft->base, journal->base_after, journal->base_before);
    r = draft_save(draft, error);
    tell_of_markers(&plan);
    if (r < 0)
        return r;
    printf("%s To bring it back: agentdraft apply %s --redo\n",
           is_empty ? "Passed over that apply, and changed no file." : "Undone.", arguments);
    return r;
}
