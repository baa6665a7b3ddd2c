/* agentdraft diff. */
#include "agentdraft/agent/collect.h"
#include "agentdraft/commands/draft_commands.h"
#include "agentdraft/review/copies.h"
#include "agentdraft/review/other_work.h"
#include "agentdraft/review/patch.h"
#include "agentdraft/review/reverts.h"
#include "agentdraft/review/summary.h"
#include "agentdraft/store/draft_opening.h"
#include "lib/cli/cli.h"

struct diff_request {
    const char *agent, *name, *work;
    const struct strings *paths;
    uint64_t limit;
    const char *copy;
    bool only_summary, in_tool;
};

static void tell_of_reverts(const struct changes *changes, const struct strings *reverts)
{
    AUTO_STRINGS shown = {0};

    FOR_EACH_IN (path, reverts->items, reverts->count)
        if (changes_find(changes, *path))
            strings_add(&shown, *path);
    if (shown.count)
        say("the changes to these take back your own work or write over it, so apply counts them as "
            "conflicts:");
    say_names(&shown);
}

static int show(const struct diff_request *request, const struct project *project, const struct draft *draft,
                const struct collection *collection, const struct strings *reverts, struct error *error)
{
    const struct comparison comparison = {collection->from, collection->to, request->paths,
                                          .count_lines = true};
    AUTO_CHANGES changes = {0};

    if (request->copy)
        return copy_files(draft, project, collection->from, collection->to, request->copy, error);
    int r = trees_compare(&draft->store, comparison, &changes, error);
    if (r < 0)
        return r;
    if (!changes.count) {
        const bool has_more = !request->work && (collection->work.count || collection->trouble);
        if (request->paths->count)
            say("the draft has no changes at those paths");
        else if (request->work)
            say("%s holds nothing but what you lent", request->work);
        else
            say("%s", has_more ? "the files of the draft's checkout are as you lent them"
                               : "the draft has no changes");
        return 0;
    }

    if (request->in_tool) {
        summary_print(stdout, project, &changes);
        tell_of_reverts(&changes, reverts);
        return open_difftool(draft, project, &changes, error);
    }
    r = patch_page(project, draft, &comparison, &changes, request->only_summary, error);
    tell_of_reverts(&changes, reverts);
    return r;
}

static int diff(const struct diff_request *request, struct error *error)
{
    AUTO_PROJECT project = {0};
    AUTO_DRAFT draft = {0};
    AUTO_COLLECTION collection = {0};
    AUTO_STRINGS reverts = {0};

    int r = draft_open(request->agent, request->name, DRAFT_EXISTING, &project, &draft, error);
    if (r < 0)
        return r;
    r = collect(&draft, &(struct collect_request){request->limit, .work = request->work, .past_of = &project},
                &collection, error);
    if (r < 0)
        return r;

    if (request->paths->count && !request->work)
        r = note_paths_as_seen(&draft, request->paths, error);
    else
        note_as_seen(&draft, request->work, &collection);
    if (r < 0)
        return r;
    if (request->work)
        r = set_work_on_base(&draft, &collection, error);
    if (r < 0)
        return r;
    struct error why_unchecked;
    const int checked = (request->work ? find_reverts_in_work : find_reverts)(&draft, &project, &collection,
                                                                              &reverts, &why_unchecked);
    r = draft_save(&draft, error);
    /* A pager may stay open for hours. */
    close_fd(&draft.lock);
    if (r < 0)
        return r;
    r = show(request, &project, &draft, &collection, &reverts, error);
    if (r < 0)
        return r;
    if (!request->work && !request->paths->count)
        tell_of_other_work(&draft, &collection);
    return checked < 0 ? fail(error, -checked, "%s", why_unchecked.text) : 0;
}

int command_diff(int argc, char **argv)
{
    AUTO_STRINGS paths = {0};
    struct diff_request request = {.agent = "", .paths = &paths};
    const char *limit = NULL;
    const struct cli_option options[] = {{"--name", .value = &request.name},
                                         {"--from", .value = &request.work},
                                         {"--stat", &request.only_summary},
                                         {"--tool", &request.in_tool},
                                         {"--copy", .value = &request.copy},
                                         {"--limit", .value = &limit},
                                         {0}};
    const struct cli_operand operands[] = {
        {"AGENT", &request.agent}, {"PATH", .optional = true, .values = &paths}, {0}};
    struct error error;

    if (!parse_arguments(argc, argv, options, operands) || !parse_limit(limit, &request.limit))
        return EXIT_USAGE;
    if (request.only_summary + request.in_tool + (request.copy != NULL) > 1)
        return usage_error("--stat, --tool and --copy exclude each other");
    if (request.copy && paths.count)
        return usage_error("--copy is of all the draft's files, so it takes no paths");
    return conclude(diff(&request, &error), &error);
}
