/*
 * The agent's side of a draft. It runs as the agent, in the draft's sandbox, and answers agentdraft's
 * requests. The agent can tamper with all that it reads, so agentdraft trusts no reply.
 */
#include "inside/draft/agent_settings.h"
#include "inside/draft/bringing.h"
#include "inside/draft/git_filter.h"
#include "inside/draft/moving.h"
#include "inside/draft/put_back.h"
#include "inside/draft/remotes.h"
#include "inside/draft/runs/run_side.h"
#include "inside/draft/side.h"
#include "lib/cli/cli.h"
#include "lib/containers/own_ids.h"
#include "lib/draft/run_protocol.h"

#include <signal.h>

static const struct request {
    const char *name;
    size_t words; /* after the name */
    bool needs_open_draft;
    request_handler *handler;
} requests[] = {
    {"open", 1, false, request_open},
    {"create", 1, true, request_create},
    {"mark", 2, true, request_mark},
    {"has", 0, true, request_has},
    {"receive", 0, true, request_receive},
    {"put", 2, true, request_put},
    {"pack", 0, true, request_pack},
    {"checkout", 1, true, request_checkout},
    {"merge", 3, true, request_merge},
    {"history", 1, true, request_history},
    {"watch", 0, true, request_watch},
    {"remotes", 0, true, request_remotes},
    {"spare_volume", 0, true, request_spare_volume},
    {"snapshot", 3, true, request_snapshot},
    {"survey", 2, true, request_survey},
    {"take", 2, true, request_take},
    {"tip", 0, true, request_tip},
    {"delete", 1, false, request_delete},
    {"forget", 1, false, request_forget},
    {"has_room", 0, true, request_has_room},
    {"bring", 1, true, request_bring},
    {"virtualenv", 0, true, request_virtualenv},
    {"program", 0, true, request_program},
    {"settings", 0, true, request_settings},
    {"first_start", 0, true, request_first_start},
};

static int answer(struct side *side, const struct strings *words, struct error *error)
{
    FOR_EACH (request, requests)
        if (equal(request->name, words->items[0]) && request->words == words->count - 1 &&
            request->needs_open_draft == (side->folder != NULL))
            return request->handler(side, words->items + 1, error);
    return fail(error, EPROTO, "\"%s\" is no request here; install one version of agentsh on both machines",
                words->items[0]);
}

static int serve(const char *shell_kind, struct error *error)
{
    static struct side side = {.root = -1};
    struct error ignored;

    int r = reply(error, "\n" DRAFT_GREETING " %s", shell_kind);
    while (r == 0) {
        AUTO_STRINGS words = {0};
        r = read_words(&words, error);
        if (r <= 0)
            break;
        r = answer(&side, &words, error);
    }
    if (r < 0)
        reply(&ignored, side.was_full || is_volume_full(&side) ? "full" : "failed");
    if (side.is_new)
        remove_draft(side.folder, &ignored);
    if (side.scratch)
        remove_recursively(side.scratch, false, &ignored);
    return r;
}

/* agentsh --draft-side puts "free" or "restricted" first. The agent's own git starts the filters. */
int main(int argc, char **argv)
{
    AUTO_FREE char *user = text_copy(getenv("USER") ? getenv("USER") : "agent");
    struct error error;

    cli_program = "draft";
    signal(SIGPIPE, SIG_IGN);
    if (argc > 3 && equal(argv[2], RUN_SIDE_WORD))
        return run_side_serve(argc - 3, argv + 3);
    note_login_variables();
    /* So the git that runs is the host's, and none of the agent's variables or settings reach it. */
    if (clearenv() != 0 || setenv("PATH", SYSTEM_PATH, 1) < 0 || setenv("LC_ALL", "C", 1) < 0 ||
        setenv("USER", user, 1) < 0)
        return EXIT_FAILURE;

    if (argc == 3 && equal(argv[1], "filter"))
        return exit_status(serve_as_filter(argv[2], &error), &error);
    if (argc == 4 && equal(argv[1], PUT_BACK_WORD))
        return exit_status(pass_and_log(argv[2], argv[3], &error), &error);
    const int entered = own_ids_enter(&error);
    if (entered < 0)
        return exit_status(entered, &error);
    if (argc == 2)
        return exit_status(serve(argv[1], &error), &error);
    if (argc == 4 && equal(argv[2], "export"))
        return export_draft(argv[3]);
    if (argc == 4 && equal(argv[2], "import"))
        return exit_status(import_draft(argv[3], &error), &error);
    return usage_error("this program is for agentdraft to start");
}
