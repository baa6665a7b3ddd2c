/*
 * A popup takes the keyboard from the agent's pane, perhaps in mid-sentence, and the agent can choose that
 * moment and prompt for any word. So each answer is a number that is drawn for this popup.
 */
#include "agentdraft/questions/question.h"

#include "lib/base/cleanup.h"
#include "lib/cli/cli.h"
#include "lib/git/child.h"
#include "lib/git/file_names.h"

#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>

#define LEAST_CODE 100
#define CODE_COUNT 900
#define CODE_LENGTH 3

bool popup_is_possible(void)
{
    const char *const server = getenv("TMUX");
    return server && *server;
}

static int ask_in_size(const struct question *question, const char *width, const char *height)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *pid = text_format("%d", getpid());
    AUTO_CHILD tmux = {0};
    struct error ignored;

    ADD_WORDS(&tmux.argv, "tmux", "display-popup", "-E", "-w", width, "-h", height, "--");
    ADD_WORDS(&tmux.argv, self ? self : "agentdraft", POPUP_OPTION, question->agent, question->draft,
              question->target, pid);
    const pid_t client = child_start(&tmux, (int[]){-1, -1, -1}, &ignored);
    const int status = client < 0 ? -1 : child_wait(client);

    /* With another popup open, tmux shows nothing and gives 0. */
    if (status < STATUS_OF_ANSWER(ANSWER_NO) || status > STATUS_OF_ANSWER(ANSWER_NONE))
        return -1;
    return status - STATUS_OF_ANSWER(ANSWER_NO);
}

int popup_ask(const struct question *question)
{
    if (!popup_is_possible())
        return -1;

    /* tmux refuses a size that the terminal doesn't have. */
    const int answer = ask_in_size(question, "76", "16");
    return answer >= 0 ? answer : ask_in_size(question, "100%", "100%");
}

static void draw_codes(unsigned codes[ANSWER_NONE])
{
    do {
        for (int i = 0; i < ANSWER_NONE; i++)
            codes[i] = LEAST_CODE + arc4random_uniform(CODE_COUNT);
    } while (codes[0] == codes[1] || codes[0] == codes[2] || codes[1] == codes[2]);
}

static void show(const struct question *question, const unsigned codes[ANSWER_NONE])
{
    printf("\033[H\033[2J%s, in the draft %s, wants to reach\n\n  \033[1m%s\033[m\n\n", question->agent,
           question->draft, question->target);
    printf("  %u  yes, for this sandbox\n  %u  always\n  %u  no\n\n", codes[ANSWER_YES], codes[ANSWER_ALWAYS],
           codes[ANSWER_NO]);
    fputs("Type a number and Enter, or Ctrl-C to leave it open: ", stdout);
    fflush(stdout);
}

static void on_interrupt(int number)
{
    (void)number;
    _exit(STATUS_OF_ANSWER(ANSWER_NONE));
}

int popup_main(int argc, char **argv)
{
    unsigned codes[ANSWER_NONE];

    if (argc != 6)
        return usage_error("only agentdraft run uses " POPUP_OPTION);
    const struct question question = {argv[2], argv[3], argv[4]};
    AUTO_CLOSE int asker = pidfd_open((pid_t)strtol(argv[5], NULL, 10), 0);

    signal(SIGINT, on_interrupt);
    draw_codes(codes);
    while (asker >= 0) {
        struct pollfd watched[] = {{STDIN_FILENO, POLLIN}, {asker, POLLIN}};
        char line[4096] = ""; /* a terminal's longest */

        show(&question, codes);
        if (poll(watched, ARRAY_SIZE(watched), -1) < 0 || watched[1].revents)
            break;
        const ssize_t size = read(STDIN_FILENO, line, sizeof(line));
        if (size <= 0)
            break;
        for (enum answer answer = 0; answer < ANSWER_NONE; answer++)
            if (size == CODE_LENGTH + 1 && strtoul(line, NULL, 10) == codes[answer])
                return STATUS_OF_ANSWER(answer);
    }
    return STATUS_OF_ANSWER(ANSWER_NONE);
}
