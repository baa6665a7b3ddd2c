#include "agentdraft/runs/launching.h"

#include "agentdraft/agent/farewell.h"
#include "agentdraft/agent/guarded_screen.h"
#include "agentdraft/common/choices.h"
#include "agentdraft/questions/run_questions.h"
#include "agentdraft/runs/errand.h"
#include "agentdraft/runs/last_status.h"
#include "lib/base/deadline.h"
#include "lib/base/wait_status.h"
#include "lib/policy/budgets.h"
#include "lib/policy/values.h"
#include "lib/terminal/job_control.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#define DOLLARS_MAX 1e9

static int read_choices(struct launch *launch, struct error *error)
{
    if (launch->spend) {
        double dollars = 0;
        if (parse_decimal(launch->spend + (*launch->spend == '$'), false, &dollars) == 0 &&
            dollars < DOLLARS_MAX)
            launch->terms.spend = (uint64_t)(dollars * (double)DOLLAR + 0.5);
        if (!launch->terms.spend)
            return fail(error, EINVAL,
                        "--spend: \"%s\" is not an amount of US dollars above 0, such as 5 or 0.50",
                        launch->spend);
    }
    if (launch->time &&
        (parse_duration(launch->time, &launch->terms.seconds, error) < 0 || !launch->terms.seconds))
        return fail(error, EINVAL, "--time: \"%s\" is not a time above 0 with a unit, such as 90s, 10m or 8h",
                    launch->time);
    if (launch->detach && launch->summary)
        return fail(error, EINVAL, "--summary can't go with --detach, which returns before there is one");
    launch->terms.role = launch->detach ? ROLE_DETACHED : ROLE_ORDINARY;
    return ports_parse(&launch->publish, &launch->ports, error);
}

bool launch_check(struct launch *launch)
{
    struct error error;
    return conclude(read_choices(launch, &error), &error) == 0;
}

int launch_add_usual(struct launch *launch, const struct project *project, struct error *error)
{
    AUTO_STRINGS usual = {0};

    if (launch->ports.count)
        return 0;
    const int r = choices_read(project, "publish", &usual, error);
    if (r < 0)
        return r;
    if (ports_parse(&usual, &launch->ports, error) < 0)
        return fail(error, EINVAL, "agentdraft.publish in your git config: %s", error->text);
    launch->ports.are_optional = true;
    return 0;
}

/* It is likely to be attached from the same terminal. */
static void describe_terminal(struct strings *words)
{
    const char *const type = getenv("TERM");
    struct winsize size = {0};

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_row)
        size = (struct winsize){24, 80};
    strings_addf(words, "%u", size.ws_row);
    strings_addf(words, "%u", size.ws_col);
    strings_add(words, type && *type && !equal(type, "dumb") ? type : "xterm-256color");
}

static int run_detached(const struct draft *draft, const struct login *login, const char *line, int asking,
                        struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    AUTO_FREE char *answer = NULL;
    AUTO_STRINGS words = {0};
    AUTO_ERRAND errand = {0};

    strings_add(&words, "keep");
    describe_terminal(&words);
    strings_add(&words, line);
    int r = errand_start(login, &words, &errand, error);
    if (r < 0)
        return r;
    r = errand_read_line(&errand, now_ms() + ERRAND_PATIENCE_MS, &answer, error);
    if (r < 0)
        return r;
    asking_follow(asking, errand.pid);
    /* sudo is the login itself, while ssh has only started one. */
    if (!strchr(draft->agent, '@'))
        errand_let_go(&errand);

    const unsigned long number = strtoul(answer, NULL, 10);
    if (number == 1)
        say("started; see agentdraft logs|attach|wait|stop %s", arguments);
    else
        say("started beside the draft's first run; see agentdraft logs|attach|wait %s --run %lu", arguments,
            number);
    return 0;
}

static int run_in_foreground(const struct draft *draft, const struct login *login, const char *line,
                             bool sums_up, struct error *error)
{
    const int r = guard_screen(draft->agent, error);
    if (r < 0)
        return r;
    const int status = login_and_wait(login, line, sums_up, error);
    if (status < 0)
        return status;

    last_status_save(draft, shell_status(status));
    fflush(NULL);
    end_as_child_did(status);
}

int launch_run(const struct draft *draft, const struct launch *launch, const char *line, struct error *error)
{
    AUTO_FREE char *sandbox = draft_sandbox(draft);
    const struct login login = {draft->agent, sandbox, .terms = launch->terms};

    fflush(NULL);
    const pid_t publisher = ports_publish(draft, &launch->ports, error);
    if (publisher < 0)
        return publisher;

    AUTO_CLOSE int asking = asking_begin(&login);
    last_status_forget(draft);
    const int r = launch->detach ? run_detached(draft, &login, line, asking, error)
                                 : run_in_foreground(draft, &login, line,
                                                     launch->summary || isatty(STDERR_FILENO), error);
    if (r < 0 && publisher > 0)
        kill(publisher, SIGTERM);
    return r;
}
