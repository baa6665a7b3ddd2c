/* agentdraft apply. */
#include "agentdraft/agent/collect.h"
#include "agentdraft/apply/branch.h"
#include "agentdraft/apply/file_writer.h"
#include "agentdraft/commands/draft_commands.h"
#include "agentdraft/store/draft_opening.h"
#include "lib/cli/cli.h"

/* The latest that has been undone, or the latest that hasn't. */
static struct journal *latest_journal(const struct draft *draft, bool is_undone)
{
    for (size_t i = draft->apply_count; i > 0; i--)
        if ((draft->applies[i - 1].state == JOURNAL_UNDONE) == is_undone)
            return &draft->applies[i - 1];
    return NULL;
}

static int undo(const struct apply_request *request, const struct project *project, struct draft *draft,
                struct error *error)
{
    struct journal *const journal = latest_journal(draft, false);

    if (!journal)
        return fail(error, ENOENT, "this draft has no apply to undo");
    if (journal->state == JOURNAL_BRANCHED)
        return undo_branch(request, project, draft, journal, error);
    return undo_apply(request, project, draft, journal, error);
}

static int redo(const struct apply_request *request, const struct project *project, struct draft *draft,
                struct error *error)
{
    struct journal *const journal = latest_journal(draft, true);

    if (!journal)
        return fail(error, ENOENT, "this draft has no apply that was undone");
    return repeat_apply(request, project, draft, journal, error);
}

static int apply(const struct apply_request *request, struct error *error)
{
    AUTO_PROJECT project = {0};
    AUTO_DRAFT draft = {0};

    int r = draft_open(request->agent, request->name, DRAFT_EXISTING, &project, &draft, error);
    if (r < 0)
        return r;
    r = tidy_staging(&project, error);
    if (r < 0)
        return r;
    if (request->undo)
        return undo(request, &project, &draft, error);

    struct journal *const unsettled = journal_unsettled(&draft);
    if (unsettled && unsettled->state == JOURNAL_APPLYING && !request->branch)
        return repeat_apply(request, &project, &draft, unsettled, error);
    r = draft_require_settled(&draft, error);
    if (r < 0)
        return r;

    if (request->redo)
        return redo(request, &project, &draft, error);
    if (request->branch)
        return make_branch_of_draft(request, &project, &draft, error);
    return apply_files(request, &project, &draft, error);
}

int command_apply(int argc, char **argv)
{
    AUTO_STRINGS paths = {0};
    struct apply_request request = {.agent = "", .paths = &paths};
    const char *limit = NULL;
    const struct cli_option options[] = {{"--name", .value = &request.name},
                                         {"--yes", &request.yes},
                                         {"-p", &request.by_hunk},
                                         {"--patch", &request.by_hunk},
                                         {"--markers", &request.markers},
                                         {"--skip-conflicts", &request.skip_conflicts},
                                         {"--limit", .value = &limit},
                                         {"--branch", .value = &request.branch},
                                         {"--undo", &request.undo},
                                         {"--redo", &request.redo},
                                         {"--from", .value = &request.work},
                                         {"--accept-reverts", &request.accept_reverts},
                                         {0}};
    const struct cli_operand operands[] = {
        {"AGENT", &request.agent}, {"PATH", .optional = true, .values = &paths}, {0}};
    struct error error;

    if (!parse_arguments(argc, argv, options, operands) || !parse_limit(limit, &request.limit))
        return EXIT_USAGE;
    if (request.undo && request.redo)
        return usage_error("--undo and --redo exclude each other");
    if ((request.undo || request.redo) && (paths.count || request.branch || request.work))
        return usage_error("%s is for all of an apply, so it takes no paths, no --branch and no --from",
                           request.undo ? "--undo" : "--redo");
    if (request.by_hunk && (request.undo || request.redo || request.branch))
        return usage_error("-p picks among the draft's changes, so it takes no --undo, --redo or --branch");
    if (request.branch && (paths.count || request.markers || request.skip_conflicts))
        return usage_error("--branch keeps whole commits, so it takes no paths, and meets no conflicts");
    return conclude(apply(&request, &error), &error);
}
