/* agentdraft attach, logs, wait and stop. */
#include "agentdraft/agent/guarded_screen.h"
#include "agentdraft/commands/draft_commands.h"
#include "agentdraft/runs/errand.h"
#include "agentdraft/runs/plain_output.h"
#include "agentdraft/store/draft_opening.h"
#include "agentdraft/store/siblings.h"
#include "lib/base/deadline.h"
#include "lib/cli/cli.h"
#include "lib/draft/draft_protocol.h"

#define WAIT_TRIES 3
#define TIDYING_MS 5000

struct chosen_run {
    const char *agent, *name, *number;
    bool follows, all;
    char *sandbox;
};

/* Returns an exit status, or a negative errno. */
typedef int run_action(const struct chosen_run *run, struct error *error);

static int start_errand(const struct chosen_run *run, const char *const words[], struct errand *out,
                        struct error *error)
{
    AUTO_STRINGS list = {0};

    strings_add_words(&list, words);
    return errand_start(&(struct login){run->agent, run->sandbox, true}, &list, out, error);
}

static int attach(const struct chosen_run *run, struct error *error)
{
    AUTO_CHILD child = {0};

    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(error, ENOTTY, "attach needs a terminal; agentdraft logs --follow does without");
    say("Ctrl-\\ leaves the run going");
    int r = guard_screen(run->agent, error);
    if (r < 0)
        return r;
    login_prepare(&(struct login){run->agent, run->sandbox, .terms = {ROLE_ATTACHER}},
                  ARGUMENTS(DRAFT_SIDE_OPTION, RUN_SIDE_WORD, "attach", run->number), &child);
    r = child_become(&child);
    return fail_with(error, r, "can't run %s", child.argv.items[0]);
}

static int print_logs(const struct chosen_run *run, struct error *error)
{
    struct plain_output output = {stdout};
    AUTO_ERRAND errand = {0};
    char data[65536];

    int r =
        start_errand(run, ARGUMENTS("logs", run->number, run->follows ? "follow" : "once"), &errand, error);
    if (r < 0)
        return r;
    for (ssize_t size; (size = read(errand.output, data, sizeof(data))) > 0;) {
        plain_output_add(&output, data, (size_t)size);
        if (fflush(stdout) != 0 || ferror(stdout))
            return errno == EPIPE ? 0 : fail_errno(error, "can't write the output");
    }
    plain_output_end(&output);

    r = errand_end(&errand, error);
    return r == -ECANCELED && run->follows ? 0 : r;
}

static int wait_once(const struct chosen_run *run, struct error *error)
{
    AUTO_ERRAND errand = {0};
    AUTO_FREE char *line = NULL;
    struct error ignored; /* the status has come */

    int r = start_errand(run, ARGUMENTS("wait", run->number), &errand, error);
    if (r < 0)
        return r;
    r = errand_read_line(&errand, 0, &line, error);
    if (r < 0)
        return r;
    if (equal(line, RUN_NONE) && run->all)
        return 0;
    if (equal(line, RUN_NONE))
        return fail(error, ENOENT, NO_SUCH_RUN);
    errand_end(&errand, &ignored);
    return (int)(strtoul(line, NULL, 10) & 0xff);
}

/* What kills the run kills the login that waits beside it, and the next one finds out. */
static int wait_for_run(const struct chosen_run *run, struct error *error)
{
    int r = -ECANCELED;

    for (int tries = 0; tries < WAIT_TRIES && r == -ECANCELED; tries++)
        r = wait_once(run, error);
    return r;
}

static int end_runs(const struct chosen_run *run, enum run_role role, int64_t deadline, struct error *error)
{
    AUTO_STRINGS words = {0};
    AUTO_ERRAND errand = {0};

    strings_add(&words, "end");
    const int r = errand_start_by(deadline, &(struct login){run->agent, run->sandbox, true, {role}}, &words,
                                  &errand, error);
    if (r < 0)
        return r;
    wait_readable(errand.output, now_ms() + TIDYING_MS);
    return errand_end(&errand, error);
}

/* The first login asks kindly, and the agent can thwart it. The second has the keeper end the sandbox. */
static int stop(const struct chosen_run *run, struct error *error)
{
    end_runs(run, ROLE_ORDINARY, now_ms() + 2 * (int64_t)TIDYING_MS, error);

    int r = end_runs(run, ROLE_STOPPER, 0, error);
    /* What it has just ended may still have filled the account's limits. */
    if (r == -EPERM) {
        sleep(1);
        r = end_runs(run, ROLE_STOPPER, 0, error);
    }
    if (r == 0)
        printf("Nothing runs in %s now.\n", run->all ? run->name : "the draft");
    return r;
}

static int find_sandbox(struct chosen_run *run, struct error *error)
{
    AUTO_PROJECT project = {0};
    AUTO_DRAFT draft = {0};

    const int r = draft_open(run->agent, run->name, DRAFT_GLANCE, &project, &draft, error);
    if (r < 0)
        return r;
    run->sandbox = draft_sandbox(&draft);
    return 0;
}

static int act_on_one(run_action *action, struct chosen_run run, struct error *error)
{
    int r = find_sandbox(&run, error);
    if (r == 0)
        r = action(&run, error);
    free(run.sandbox);
    return r;
}

/* One draft's trouble doesn't spare the others. Returns the first status that isn't 0. */
static int act_on_all(run_action *action, struct chosen_run run, struct error *error)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_PROJECT project = {0};
    AUTO_STRINGS names = {0};
    int status = 0;

    if (!here)
        return fail_errno(error, "can't tell the working directory");
    int r = project_find(here, &project, error);
    if (r < 0)
        return r;
    r = siblings_list(project_top(&project), !project_has_git(&project), run.agent, &names, error);
    if (r < 0)
        return r;

    FOR_EACH_IN (name, names.items, names.count) {
        run.name = *name;
        r = act_on_one(action, run, error);
        if (r < 0)
            say("%s: %s", *name, error->text);
        else if (r > 0)
            say("%s: exited %d", *name, r);
        if (!status)
            status = r < 0 ? EXIT_FAILURE : r;
    }
    return status;
}

static int act(run_action *action, struct chosen_run *run, int argc, char **argv,
               const struct cli_option options[])
{
    struct error error;

    if (!parse_arguments(argc, argv, options, (struct cli_operand[]){{"AGENT", &run->agent}, {0}}))
        return EXIT_USAGE;
    if (!run->number)
        run->number = "1";
    if (strlen(run->number) != 1 || *run->number < '1' || *run->number > '0' + RUNS_MAX)
        return usage_error("--run takes a number from 1 to %d, as agentdraft run --detach has printed it",
                           RUNS_MAX);

    if (run->all && run->name)
        return usage_error("--all and --name can't go together");

    const int r = run->all ? act_on_all(action, *run, &error) : act_on_one(action, *run, &error);
    return r < 0 ? conclude(r, &error) : r;
}

int command_attach(int argc, char **argv)
{
    struct chosen_run run = {""};
    const struct cli_option options[] = {
        {"--name", .value = &run.name}, {"--run", .value = &run.number}, {0}};
    return act(attach, &run, argc, argv, options);
}

int command_logs(int argc, char **argv)
{
    struct chosen_run run = {""};
    const struct cli_option options[] = {{"--name", .value = &run.name},
                                         {"--run", .value = &run.number},
                                         {"--follow", &run.follows},
                                         {"-f", &run.follows},
                                         {0}};
    return act(print_logs, &run, argc, argv, options);
}

int command_wait(int argc, char **argv)
{
    struct chosen_run run = {""};
    const struct cli_option options[] = {
        {"--name", .value = &run.name}, {"--run", .value = &run.number}, {"--all", &run.all}, {0}};
    return act(wait_for_run, &run, argc, argv, options);
}

int command_stop(int argc, char **argv)
{
    struct chosen_run run = {""};
    const struct cli_option options[] = {{"--name", .value = &run.name}, {"--all", &run.all}, {0}};
    return act(stop, &run, argc, argv, options);
}
