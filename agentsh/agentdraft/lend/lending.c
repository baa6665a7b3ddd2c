#include "agentdraft/lend/lending.h"

#include "agentdraft/agent/collect.h"
#include "agentdraft/agent/edit_watch.h"
#include "agentdraft/agent/pruned.h"
#include "agentdraft/agent/rejoin.h"
#include "agentdraft/agent/sending.h"
#include "agentdraft/lend/exclusions.h"
#include "agentdraft/lend/history.h"
#include "agentdraft/lend/lent_remotes.h"
#include "agentdraft/lend/recording.h"
#include "agentdraft/lend/same_project.h"

#include <fcntl.h>
#include <inttypes.h>

/* One run's lending, as far as it has come. */
struct lending {
    struct draft *draft;
    const struct project *project;
    const struct lend_request *request;
    struct conversation conversation;
    struct selection selection;
    struct screening screening;
    struct history history;
    struct object_id files;
    bool has_new_history;
};

static void lending_free(struct lending *lending)
{
    conversation_abandon(&lending->conversation);
    selection_free(&lending->selection);
    screening_free(&lending->screening);
    history_free(&lending->history);
}

/* A mistyped pattern would lend the very file that it was meant to keep back. */
static int check_excludes(const struct lending *lending, struct error *error)
{
    const struct strings *const patterns = lending->request->new_excludes;
    const struct strings *const excluded = &lending->selection.excluded;

    FOR_EACH_IN (pattern, patterns->items, patterns->count) {
        const char *const as_path = *pattern + (**pattern == '/');
        bool covers =
            **pattern == '!' || faccessat(lending->project->root, as_path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
        FOR_EACH_IN (path, excluded->items, excluded->count)
            covers = covers || pattern_covers(*pattern, *path, false);
        if (!covers)
            return fail(error, ENOENT, "--exclude %s matches no file that would be lent, so nothing was sent",
                        *pattern);
    }
    return 0;
}

static int read_project(struct lending *lending, struct error *error)
{
    int r = history_begin(lending->draft, lending->project, &lending->history, error);
    if (r < 0)
        return r;
    r = record_project(lending->draft, lending->project, &lending->selection, &lending->files, error);
    if (r < 0)
        return r;
    return check_excludes(lending, error);
}

static void tell_what_stays(const struct lending *lending)
{
    const struct selection *const selection = &lending->selection;
    size_t tracked = 0;

    if (selection->secrets.count)
        say("left behind, as they look like secrets (--include PATH lends one):");
    say_names(&selection->secrets);
    if (lending->screening.withheld_edits.count)
        say("lent without your uncommitted edits, which may hold secrets (--include PATH lends them):");
    say_names(&lending->screening.withheld_edits);

    FOR_EACH_IN (path, selection->excluded.items, selection->excluded.count)
        tracked += sorted_names_contain(&selection->hidden, *path);
    if (selection->excluded.count)
        say("left out %zu file%s, as asked", selection->excluded.count, plural(selection->excluded.count));
    if (tracked && lending->draft->has_history)
        say("git tracks %zu of them, and the history still holds what was committed; a new draft with "
            "--no-history doesn't",
            tracked);
}

/* Nothing is sent before this has succeeded. */
static int decide_what_is_lent(struct lending *lending, struct error *error)
{
    struct draft *const draft = lending->draft;
    const struct project *const project = lending->project;
    struct history *const history = &lending->history;

    int r = screen_files(draft, project, &lending->selection, &lending->files, &lending->screening, error);
    if (r < 0)
        return r;
    r = history_read(draft, project, &lending->selection, &lending->screening, lending->files, history,
                     error);
    if (r < 0)
        return r;
    /* A new draft has no login yet. */
    if (lending->conversation.is_open)
        r = lent_remotes_add(&lending->conversation, project, history, error);
    if (r < 0)
        return r;

    lending->has_new_history = !equal(history->digest, lending->conversation.history_digest);
    if (lending->has_new_history)
        r = history_complete(draft, project, history, error);
    if (r < 0)
        return r;
    if (draft->has_history)
        r = screen_history(draft, &history->commits, &lending->screening, error);
    if (r < 0)
        return r;
    tell_what_stays(lending);
    return require_consent(draft, &lending->screening, lending->request->yes, error);
}

static void note_start(struct draft *draft, const char *id)
{
    if (id && !strings_contain(&draft->starts, id))
        strings_add(&draft->starts, id);
}

/* The record is saved first, so that it knows whatever a kill may leave in the draft. */
static int send_news(struct lending *lending, struct error *error)
{
    struct draft *const draft = lending->draft;
    const struct history *const history = &lending->history;
    AUTO_STRINGS wanted = {0};
    AUTO_STRINGS known = {0};

    ADD_WORDS(&wanted, lending->files.hex, *draft->base.hex ? draft->base.hex : NULL);
    ADD_WORDS(&known, draft->sent.hex, lending->conversation.own_base.hex);
    if (lending->has_new_history) {
        strings_add_all(&wanted, &history->commits);
        strings_add_all(&wanted, &history->objects);
        strings_add_all(&known, &draft->commits);
    }

    draft->sent = lending->files;
    object_id_parse(value_after(&history->items, "staged"), &draft->staged);
    note_start(draft, value_after(&history->items, "commit"));
    note_start(draft, draft->staged.hex);
    if (*draft->base.hex)
        draft_allow_base(draft, draft->base); /* the draft falls back on it for what it holds back */
    draft_allow_base(draft, lending->files);
    FOR_EACH_IN (commit, history->commits.items, history->commits.count) {
        names_remove(&draft->commits, *commit);
        strings_add(&draft->commits, *commit);
    }
    lending->conversation.may_lack_objects = project_is_partial(lending->project);
    const int r = draft_save(draft, error);
    return r < 0 ? r : send_objects(&lending->conversation, &wanted, &known, error);
}

static int create_draft(struct lending *lending, struct error *error)
{
    struct draft *const draft = lending->draft;
    struct conversation *const conversation = &lending->conversation;

    /* An earlier try may have left these, but the store has been made anew since. */
    strings_free(&draft->commits);
    strings_free(&draft->starts);
    int r = read_project(lending, error);
    if (r < 0)
        return r;
    r = decide_what_is_lent(lending, error);
    if (r < 0)
        return r;
    r = conversation_start(draft, conversation, error);
    if (r < 0)
        return r;
    r = conversation_open(conversation, error);
    if (r < 0)
        return r;
    r = draft_save(draft, error);
    if (r < 0)
        return r;

    if (lending->selection.nested.count)
        say("lent as plain files, without their own history:");
    say_names(&lending->selection.nested);
    if (draft->has_history && project_is_partial(lending->project))
        say("this is a partial clone, so the draft's history lacks what you have not fetched");

    r = open_for_creation(conversation, error);
    if (r < 0)
        return r;
    r = ASK(conversation, REPLY_OK, NULL, error, "create %s", lending->project->object_format);
    if (r < 0)
        return r;
    r = send_news(lending, error);
    progress_begin(&conversation->progress, "writing the draft");
    if (r < 0)
        return r;
    r = ASK(conversation, REPLY_OK, NULL, error, "checkout %s", lending->files.hex);
    if (r < 0)
        return r;
    r = lent_remotes_add(conversation, lending->project, &lending->history, error);
    if (r < 0)
        return r;
    r = history_send(conversation, &lending->history, error);
    if (r < 0)
        return r;
    r = watch_files(conversation, &(struct strings){0}, error);
    if (r < 0)
        return r;
    draft->base = lending->files;
    return mark_base(conversation, draft, error);
}

/* Said once: when the draft loses the file. */
static int tell_what_is_withdrawn(const struct lending *lending, struct error *error)
{
    const struct draft *const draft = lending->draft;
    AUTO_CHANGES changes = {0};
    AUTO_STRINGS withdrawn = {0};

    if (!lending->selection.excluded.count)
        return 0;
    const int r =
        trees_compare(&draft->store, (struct comparison){draft->base, lending->files}, &changes, error);
    FOR_EACH_IN (change, changes.items, changes.count)
        if (!change->new.mode && sorted_names_contain(&lending->selection.excluded, change->path))
            strings_add(&withdrawn, change->path);
    if (withdrawn.count)
        say("an earlier run lent these, so %s can still find them until the draft is discarded:",
            draft->agent);
    say_names(&withdrawn);
    return r;
}

/* An edit that can't be merged is held back: out of the files, and so out of the base. apply meets it. */
static int bring_in_edits(struct lending *lending, struct error *error)
{
    struct draft *const draft = lending->draft;
    struct conversation *const conversation = &lending->conversation;
    AUTO_FREE char *arguments = draft_arguments(draft);
    AUTO_STRINGS held = {0};

    conversation->own_mark = new_mark(conversation);
    progress_begin(&conversation->progress, "writing the draft");
    int r = ASK(conversation, REPLY_OK, NULL, error, "merge %s %s %" PRId64, draft->base.hex,
                lending->files.hex, conversation->own_mark);
    if (r < 0)
        return r;
    r = read_list(conversation, &held, error);
    progress_end(&conversation->progress);
    if (r < 0)
        return r;
    r = mark_mixed_base(conversation, draft, lending->files, draft->base, &held, error);
    if (r < 0 || !held.count)
        return r;

    say("the draft lacks your edits to these, which conflict with %s's, or which it is writing to "
        "(agentdraft "
        "apply %s --markers joins them):",
        draft->agent, arguments);
    say_names(&held);
    return 0;
}

/* What the base shares with the files that were just recorded needn't be looked at. */
static bool is_base_pruned(const struct lending *lending)
{
    const struct draft *const draft = lending->draft;
    struct error ignored;

    return !same_object(&lending->files, &draft->base) &&
           git_run(
               IN(&draft->store),
               ARGUMENTS("rev-list", "--objects", "--quiet", draft->base.hex, "--not", lending->files.hex),
               NULL, &ignored) < 0;
}

static int update_draft(struct lending *lending, struct error *error)
{
    struct draft *const draft = lending->draft;
    struct conversation *const conversation = &lending->conversation;
    AUTO_STRINGS applied = {0};

    /* The login goes on while the project is read. */
    int r = conversation_start(draft, conversation, error);
    if (r < 0)
        return r;
    r = read_project(lending, error);
    if (r < 0)
        return r;
    r = rejoin_draft(conversation, draft, error);
    if (r < 0)
        return r;
    if (is_base_pruned(lending))
        r = restore_pruned(conversation, draft, DEFAULT_BYTE_LIMIT, error);
    if (r < 0)
        return r;
    r = decide_what_is_lent(lending, error);
    if (r < 0)
        return r;
    list_newly_applied(conversation, &applied);

    /* A diff that showed nothing was no review of what the agent does next. */
    if (same_object(&draft->seen, &draft->seen_base))
        draft->seen = draft->seen_base = (struct object_id){""};
    const bool has_new_files = !same_object(&lending->files, &draft->base);
    if (!has_new_files && !same_object(&draft->base, &conversation->own_base))
        r = mark_base(conversation, draft, error);
    if (r < 0)
        return r;
    if (!has_new_files && !lending->has_new_history) {
        r = applied.count ? watch_files(conversation, &applied, error) : 0;
        return r < 0 ? r : draft_save(draft, error);
    }

    r = tell_what_is_withdrawn(lending, error);
    if (r < 0)
        return r;
    r = send_news(lending, error);
    if (r < 0)
        return r;
    if (has_new_files)
        r = bring_in_edits(lending, error);
    if (r < 0)
        return r;
    if (lending->has_new_history)
        r = history_send(conversation, &lending->history, error);
    return r < 0 ? r : watch_files(conversation, &applied, error);
}

/* A detached run has nobody to tell that its command is missing. A restricted account judges its own. */
static int require_program(struct conversation *conversation, const struct project *project,
                           const char *program, struct error *error)
{
    AUTO_STRINGS list = {0};
    struct reply reply = {0};

    if (!program || conversation->is_restricted)
        return 0;
    if (!*program)
        return fail(error, ENOENT, "the command's name is empty, so nothing was started");
    strings_addf(&list, "./%s", project->prefix);
    strings_add(&list, program);
    const int r = ask_with_list(conversation, "program", &list, REPLY_NO, &reply, error);
    if (r < 0 || reply.code == REPLY_OK)
        return r;
    return fail(error, ENOENT, "%s: the draft has no such program, so nothing was started", program);
}

int lend_project(struct draft *draft, const struct project *project, const struct lend_request *request,
                 bool *is_restricted, struct error *error)
{
    CLEANUP(lending_free) struct lending lending = {draft, project, request};

    int r = require_same_project(draft, project, request->yes, error);
    if (r < 0)
        return r;
    r = *draft->base.hex ? update_draft(&lending, error) : create_draft(&lending, error);
    if (r < 0)
        return r;
    r = belongings_bring(request->belongings, &lending.conversation, project, &lending.selection.lent, error);
    if (r < 0)
        return r;
    r = require_program(&lending.conversation, project, request->program, error);
    conversation_end(&lending.conversation);
    *is_restricted = lending.conversation.is_restricted;
    return r;
}
