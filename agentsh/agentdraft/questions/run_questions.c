#include "agentdraft/questions/run_questions.h"

#include "agentdraft/questions/question.h"
#include "lib/base/cleanup.h"
#include "lib/base/deadline.h"
#include "lib/base/json.h"
#include "lib/base/message.h"
#include "lib/base/process.h"
#include "lib/policy/network.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>

#define START_MS 10000
#define RETRY_SECONDS 2

/* agentctl approve --json, and the process that shows its question. */
struct approval {
    const char *agent;
    char *draft; /* PROJECT/NAME, as the person knows it */
    int answers;
    FILE *events;
    uint64_t id, answered_id;
    pid_t shower;
    int shower_end;
};

/* With `only_asking`, tells whether sudo would allow it: a refused command is reported to the administrator.
 */
static pid_t start_approve(const struct login *login, bool only_asking, int input, int output)
{
    const char *const words[] = {
        "sudo", only_asking ? "-nl" : "-n", "--", (CTL_PROGRAM), "approve", login->agent, "--json", "--draft",
        "-"};
    AUTO_CHILD child = {0};
    struct error ignored;

    FOR_EACH (word, words)
        strings_add(&child.argv, *word);
    return child_start(&child, (int[]){input, output, -1}, &ignored);
}

/* NULL at the end. */
static json_t *read_event(FILE *events)
{
    char line[1024];
    return fgets(line, sizeof(line), events) ? json_parse(line) : NULL;
}

static bool approval_open(const struct login *login, struct approval *out)
{
    AUTO_CLOSE int its_input = -1;
    AUTO_CLOSE int its_output = -1;
    struct error ignored;
    int events = -1;

    const pid_t check = start_approve(login, true, -1, -1);
    if (check < 0 || child_wait(check) != 0 || open_pipe(&its_input, &out->answers, &ignored) < 0 ||
        dprintf(out->answers, "%s\n", login->sandbox) < 0 || open_pipe(&events, &its_output, &ignored) < 0 ||
        start_approve(login, false, its_input, its_output) < 0)
        return false;
    close_fd(&its_output);
    out->events = must(fdopen(events, "r"));
    setbuf(out->events, NULL); /* or poll() wouldn't see a second line */

    AUTO_JSON json_t *first = read_event(out->events);
    return equal(member_text(first, "event"), "listening");
}

/* She may yet attach to tmux, or close the popup that is in the way. */
static _Noreturn void show(const struct question *question)
{
    (void)prctl(PR_SET_PDEATHSIG, SIGTERM);
    for (;;) {
        int answer = popup_ask(question);
        if (answer < 0)
            answer = notification_ask(question);
        if (answer >= 0)
            _exit(STATUS_OF_ANSWER(answer));
        sleep(RETRY_SECONDS);
    }
}

static void stop_showing(struct approval *approval)
{
    if (approval->shower <= 0)
        return;
    kill(approval->shower, SIGTERM);
    child_wait(approval->shower);
    approval->shower = 0;
    close_fd(&approval->shower_end);
}

static bool take_event(struct approval *approval)
{
    AUTO_JSON json_t *event = read_event(approval->events);
    const char *const target = member_text(event, "target");
    struct endpoint checked;

    stop_showing(approval);
    if (!equal(member_text(event, "event"), "question"))
        return event;
    if (endpoint_parse(target, strlen(target), 0, &checked) < 0)
        return false;

    approval->id = member_number(event, "id");
    /* It comes again if root couldn't save an "always". */
    AUTO_FREE char *draft = text_format(
        "%s%s", approval->draft, approval->id == approval->answered_id ? " (\"always\" has failed)" : "");
    approval->shower = fork();
    if (approval->shower == 0)
        show(&(struct question){approval->agent, draft, target});
    approval->shower_end = approval->shower < 0 ? -1 : pidfd_open(approval->shower, 0);
    return approval->shower_end >= 0;
}

static void take_answer(struct approval *approval)
{
    const int answer = child_wait(approval->shower) - STATUS_OF_ANSWER(ANSWER_NO);

    approval->shower = 0;
    close_fd(&approval->shower_end);
    approval->answered_id = approval->id;
    if (answer >= 0 && answer < ANSWER_NONE)
        dprintf(approval->answers, "%" PRIu64 " %s\n", approval->id, ANSWER_NAMES[answer]);
}

/* `run` is the socket from asking_begin(), and then the pidfd that may come through it. */
static void serve(struct approval *approval, int run)
{
    for (;;) {
        struct pollfd watched[] = {
            {approval->shower_end, POLLIN}, {fileno(approval->events), POLLIN}, {run, POLLIN}};
        struct message handover = {0};

        if (poll(watched, ARRAY_SIZE(watched), -1) < 0)
            return;
        if (watched[0].revents)
            take_answer(approval);
        if (watched[1].revents && !take_event(approval))
            return;
        if (!watched[2].revents)
            continue;
        if (message_receive(run, &handover, 0) < 0 || !handover.fd_count)
            return;
        run = handover.fds[0];
    }
}

static _Noreturn void ask_until_over(const struct login *login, int run)
{
    const char *const digits = strrchr(login->sandbox, '-');
    struct approval approval = {
        login->agent, text_format("%.*s", (int)(digits - login->sandbox), login->sandbox), .shower_end = -1};

    const int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(nothing, fd) < 0)
            _exit(EXIT_FAILURE);
    close_other_fds(&run, 1);
    if (setsid() < 0 || chdir("/") < 0 || !(popup_is_possible() || notification_is_possible()) ||
        !approval_open(login, &approval))
        _exit(EXIT_FAILURE);

    message_send(run, &(struct message){MESSAGE_DONE});
    serve(&approval, run);
    stop_showing(&approval);
    _exit(EXIT_SUCCESS);
}

int asking_begin(const struct login *login)
{
    int pair[2];

    /* Over ssh she logs in as the agent, which is nobody's owner. */
    if (strchr(login->agent, '@') || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    AUTO_CLOSE int ours = pair[0];
    const pid_t pid = fork();
    if (pid == 0)
        ask_until_over(login, pair[1]);
    close(pair[1]);
    if (pid < 0)
        return -1;

    /* The agent's first connection must find it listening. */
    const int r = message_receive(ours, &(struct message){0}, now_ms() + START_MS);
    if (r == -ECONNRESET)
        child_wait(pid);
    return r == -ECONNRESET ? -1 : take_fd(&ours);
}

void asking_follow(int asking, pid_t login)
{
    AUTO_CLOSE int process = asking < 0 ? -1 : pidfd_open(login, 0);

    if (process >= 0)
        message_send(asking, &(struct message){MESSAGE_DONE, .fds = {process}, 1});
}
