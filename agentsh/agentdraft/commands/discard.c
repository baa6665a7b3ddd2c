/* agentdraft discard. */
#include "agentdraft/agent/agent_login.h"
#include "agentdraft/agent/plain_workspace.h"
#include "agentdraft/commands/draft_commands.h"
#include "agentdraft/review/applied_work.h"
#include "agentdraft/review/other_work.h"
#include "agentdraft/review/summary.h"
#include "agentdraft/store/draft_opening.h"
#include "agentdraft/store/siblings.h"
#include "lib/cli/cli.h"

struct discard_request {
    const char *agent, *name, *project;
    bool yes, forget, all;
};

/* As realpath, for a path whose last parts are gone. NULL if even the working directory is. */
static char *former_real_path(const char *path)
{
    char *const real = realpath(path, NULL);

    if (real || equal(path, ".") || equal(path, "/"))
        return real;
    AUTO_FREE char *parent = parent_of(path);
    AUTO_FREE char *above = former_real_path(parent);
    const char *const name = basename(path);
    if (!above || !*name || equal(name, "."))
        return TAKE_POINTER(above);
    if (equal(name, ".."))
        return parent_of(above);
    return text_format("%s/%s", equal(above, "/") ? "" : above, name);
}

static int open_draft(const struct discard_request *request, struct project *project, struct draft *draft,
                      struct error *error)
{
    if (request->project) {
        AUTO_FREE char *real = realpath(request->project, NULL);
        if (!real) {
            AUTO_FREE char *former = former_real_path(request->project);
            return draft_open_by_path(former ? former : request->project, request->agent,
                                      request->name ? request->name : DEFAULT_NAME, draft, error);
        }
        if (chdir(real) < 0)
            return fail_errno(error, "%s", real);
    }
    const int r = draft_open(request->agent, request->name, DRAFT_EXISTING, project, draft, error);
    return r < 0 ? r : draft_require_settled(draft, error);
}

/* A draft that can't be read, as it is too large or its project is gone, can still be discarded. */
static void tell_what_is_lost(const struct discard_request *request, const struct project *project,
                              struct draft *draft)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    AUTO_COLLECTION collection = {0};
    struct totals totals;
    struct error error;
    size_t undone = 0;

    FOR_EACH_IN (journal, draft->applies, draft->apply_count)
        undone += journal->state == JOURNAL_UNDONE;
    if (undone)
        say("while the draft lasts, agentdraft apply %s --redo can bring back what you undid (%zu appl%s)",
            arguments, undone, undone == 1 ? "y" : "ies");
    if (request->forget || !draft->store.git_directory)
        return;
    if (measure_draft(draft, &collection, &totals, &error) < 0) {
        say("can't tell what the draft holds: %s", error.text);
        return;
    }
    drop_applied_work(draft, project, &collection.work);
    AUTO_FREE char *text = totals_text(&totals);
    printf("Changes that you have not applied: %s\n",
           !totals.files && collection.work.count ? "only what follows" : text);
    tell_of_other_work(draft, &collection);
}

static int ask_to_delete(struct draft *draft, struct reply *reply, struct error *error)
{
    AUTO_FREE char *sandbox = draft_sandbox(draft);
    AUTO_CONVERSATION conversation = {0};

    int r = draft->has_plain_copy ? remove_plain_copy(draft, error) : 0;
    if (r < 0)
        return r;
    r = conversation_start_in(draft, DRAFT_OFFICE, &conversation, error);
    if (r < 0)
        return r;
    r = conversation_open(&conversation, error);
    if (r < 0)
        return r;
    r = ASK(&conversation, REPLY_NO, reply, error, "delete %s", sandbox);
    if (r < 0)
        return r;
    conversation_end(&conversation);
    return 0;
}

static int delete_sandbox(struct draft *draft, struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    struct reply reply = {0};

    const int r = ask_to_delete(draft, &reply, error);
    if (r < 0)
        return fail(error, -r, "%s. If %s is gone for good, --forget deletes just your side of the draft",
                    error->text, draft->agent);
    if (reply.code == REPLY_NO)
        return fail(
            error, EBUSY,
            "the draft is running, so nothing was deleted; end what runs in it with: agentdraft stop %s",
            arguments);
    return 0;
}

static int discard(const struct discard_request *request, struct error *error)
{
    AUTO_PROJECT project = {0};
    AUTO_DRAFT draft = {0};

    int r = open_draft(request, &project, &draft, error);
    if (r < 0)
        return r;
    if (!request->yes)
        tell_what_is_lost(request, &project, &draft);
    r = require_yes(request->yes, "Discard the draft, for good?", error);
    if (r < 0)
        return r;
    if (!request->forget)
        r = delete_sandbox(&draft, error);
    if (r < 0)
        return r;
    r = draft_delete(&draft, error);
    if (r < 0)
        return r;

    AUTO_FREE char *sandbox = draft_sandbox(&draft);
    if (request->forget)
        printf("Forgot the draft. %s may still have its side, as %s.\n", draft.agent, sandbox);
    else if (request->all)
        printf("Discarded %s.\n", draft.name);
    else
        puts("Discarded the draft.");
    return 0;
}

/* Adds the names of the agent's drafts of this project. */
static int find_names(const struct discard_request *request, struct strings *names, struct error *error)
{
    AUTO_FREE char *here = realpath(request->project ? request->project : ".", NULL);
    AUTO_PROJECT project = {0};

    if (!here && !request->project)
        return fail_errno(error, "can't tell the working directory");
    const int r = here ? project_find(here, &project, error) : 0;
    if (r < 0)
        return r;
    return siblings_list(here ? project_top(&project) : request->project, here && !project_has_git(&project),
                         request->agent, names, error);
}

static void tell_of_one(const struct discard_request *request)
{
    AUTO_PROJECT project = {0};
    AUTO_DRAFT draft = {0};
    struct error error;

    printf("%s:\n", request->name);
    fflush(stdout);
    if (conclude(open_draft(request, &project, &draft, &error), &error) == 0)
        tell_what_is_lost(request, &project, &draft);
    fflush(stdout);
}

/* One that is running stays, and doesn't keep the others from going. */
static int discard_all(const struct discard_request *request, struct error *error)
{
    AUTO_FREE char *real = request->project ? realpath(request->project, NULL) : NULL;
    struct discard_request one = *request;
    AUTO_STRINGS names = {0};
    size_t kept = 0;

    if (real)
        one.project = real; /* each changes to that directory */
    int r = find_names(&one, &names, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < names.count && !request->yes; i++) {
        one.name = names.items[i];
        tell_of_one(&one);
    }
    r = require_yes(request->yes, "Discard all of these, for good?", error);
    if (r < 0)
        return r;

    one.yes = true;
    FOR_EACH_IN (name, names.items, names.count) {
        one.name = *name;
        if (discard(&one, error) < 0) {
            say("%s: %s", *name, error->text);
            kept++;
        }
    }
    return kept ? fail(error, EBUSY, "%zu of the %zu could not be discarded", kept, names.count) : 0;
}

int command_discard(int argc, char **argv)
{
    struct discard_request request = {.agent = ""};
    const struct cli_option options[] = {
        {"--name", .value = &request.name},       {"--all", &request.all},       {"--yes", &request.yes},
        {"--project", .value = &request.project}, {"--forget", &request.forget}, {0}};
    struct error error;

    if (!parse_arguments(argc, argv, options, (struct cli_operand[]){{"AGENT", &request.agent}, {0}}))
        return EXIT_USAGE;
    if (request.all && request.name)
        return usage_error("--all and --name can't go together");
    return conclude(request.all ? discard_all(&request, &error) : discard(&request, &error), &error);
}
