/* agentdraft compare. */
#include "agentdraft/agent/collect.h"
#include "agentdraft/commands/draft_commands.h"
#include "agentdraft/review/patch.h"
#include "agentdraft/store/draft_opening.h"
#include "lib/base/json.h"
#include "lib/cli/cli.h"

struct compare_request {
    const char *agent, *names[2];
    struct strings paths;
    uint64_t limit;
    bool only_summary;
};

/* One lock at a time, so that two of these can't wait for each other. */
static int fetch(const struct compare_request *request, const char *name, struct project *project,
                 struct draft *draft, struct error *error)
{
    AUTO_COLLECTION collection = {0};

    int r = draft_open(request->agent, name, DRAFT_EXISTING, project, draft, error);
    if (r < 0)
        return r;
    r = collect(draft, &(struct collect_request){request->limit}, &collection, error);
    close_fd(&draft->lock);
    return r;
}

static int show(const struct compare_request *request, const struct project *project,
                const struct draft *first, const struct draft *second, struct error *error)
{
    const struct comparison comparison = {first->result, second->result, &request->paths,
                                          .count_lines = true};
    AUTO_CHANGES changes = {0};

    const int r = trees_compare(&first->store, comparison, &changes, error);
    if (r < 0)
        return r;
    if (!changes.count) {
        say("the two drafts have the same files%s", request->paths.count ? " at those paths" : "");
        return 0;
    }
    if (!same_object(&first->base, &second->base))
        say("they were lent different states of the project, so some of this may be your own work");

    return patch_page(project, first, &comparison, &changes, request->only_summary, error);
}

static int compare(const struct compare_request *request, struct error *error)
{
    AUTO_PROJECT project = {0};
    AUTO_PROJECT same_project = {0};
    AUTO_DRAFT first = {0};
    AUTO_DRAFT second = {0};

    int r = fetch(request, request->names[0], &project, &first, error);
    if (r < 0)
        return r;
    r = fetch(request, request->names[1], &same_project, &second, error);
    if (r < 0)
        return r;
    /* Quoted, as a colon would part two paths. */
    AUTO_FREE char *objects = text_format("%s/objects", second.store.git_directory);
    AUTO_JSON json_t *text = json_text(objects);
    AUTO_FREE char *quoted_objects = json_compact(text);
    strings_addf(&first.store.variables, "GIT_ALTERNATE_OBJECT_DIRECTORIES=%s",
                 strchr(objects, ':') ? quoted_objects : objects);
    return show(request, &project, &first, &second, error);
}

int command_compare(int argc, char **argv)
{
    struct compare_request request = {"", {"", ""}};
    const char *limit = NULL;
    const struct cli_option options[] = {
        {"--stat", &request.only_summary}, {"--limit", .value = &limit}, {0}};
    const struct cli_operand operands[] = {{"AGENT", &request.agent},
                                           {"NAME", &request.names[0]},
                                           {"OTHER", &request.names[1]},
                                           {"PATH", .optional = true, .values = &request.paths},
                                           {0}};
    struct error error;

    const bool is_sound =
        parse_arguments(argc, argv, options, operands) && parse_limit(limit, &request.limit);
    const int status = is_sound ? conclude(compare(&request, &error), &error) : EXIT_USAGE;
    strings_free(&request.paths);
    return status;
}
