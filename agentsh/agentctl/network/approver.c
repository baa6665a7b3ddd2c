#include "agentctl/network/approver.h"

#include "agentctl/network/question_queue.h"
#include "lib/base/deadline.h"
#include "lib/cli/cli.h"
#include "lib/cli/display.h"

#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <termios.h>

#define PAUSE_MS 2000
#define CHOICES "yes (for this sandbox), always or no? "
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct dialogue {
    const struct approver *approver;
    const char *draft;
    struct question_queue queue;
    bool is_typed;     /* at a terminal, so only what comes after a question counts */
    uint64_t shown;    /* the id of the first question, once it has been put; or 0 */
    int64_t paused_to; /* after a question has gone, so that its answer doesn't hit the next */
    char line[64];
    size_t length;
    bool has_line, is_over;
};

static void print_event(const char *event, uint64_t id, json_t *details)
{
    AUTO_JSON json_t *line = must(json_object());
    AUTO_JSON json_t *owned = details;

    json_put_text(line, "event", event);
    if (id)
        json_put(line, "id", json_unsigned(id));
    if (owned)
        json_object_update(line, owned);
    print_json(line);
}

static void print_question(const struct approver *approver, const struct open_question *question)
{
    const struct introduction *whose = &question->asker.introduction;
    const uint64_t seconds = (uint64_t)MAX(0, question->deadline - now_ms() + 999) / 1000;

    if (approver->json) {
        json_t *details = must(json_object());
        json_put_text(details, "target", question->target);
        json_put(details, "seconds", json_unsigned(seconds));
        if (whose->place.draft[0])
            json_put_text(details, "draft", whose->place.draft);
        if (whose->session[0])
            json_put_text(details, "session", whose->session);
        print_event("question", question->id, details);
        return;
    }
    printf("%s wants to reach %s", approver->account, question->target);
    if (whose->place.draft[0])
        printf(", from the draft %s", whose->place.draft);
    else if (whose->session[0])
        printf(", from session %s", whose->session);
    printf(", and waits %" PRIu64 " s.\n", seconds);
}

static void prompt(const struct dialogue *dialogue)
{
    if (!dialogue->approver->json)
        fputs(dialogue->is_typed ? CHOICES : CHOICES "\n", stdout);
    fflush(stdout);
}

static void forget_line(struct dialogue *dialogue)
{
    memset(dialogue->line, 0, sizeof(dialogue->line));
    dialogue->length = 0;
    dialogue->has_line = false;
}

static void put_question(struct dialogue *dialogue)
{
    if (dialogue->is_typed) {
        tcflush(STDIN_FILENO, TCIFLUSH);
        forget_line(dialogue);
    }
    dialogue->shown = dialogue->queue.questions[0].id;
    print_question(dialogue->approver, &dialogue->queue.questions[0]);
    prompt(dialogue);
}

static void withdraw_question(struct dialogue *dialogue)
{
    if (dialogue->approver->json)
        print_event("over", dialogue->shown, NULL);
    else
        printf("%sThat question is over.\n", dialogue->is_typed ? "\n" : "");
    dialogue->shown = 0;
    if (dialogue->is_typed)
        dialogue->paused_to = now_ms() + PAUSE_MS;
}

static bool ask_root(int root, enum message_type type, const char *target)
{
    struct error why = {"its other process has gone"};
    struct message reply = {.body = why.text, .size = sizeof(why.text)};

    if (message_send_text(root, type, target) == 0 && poll(&(struct pollfd){root, POLLIN}, 1, -1) > 0 &&
        message_receive(root, &reply, 0) == 0 && reply.type == MESSAGE_DONE)
        return true;
    complain("%s", why.text);
    return false;
}

static void print_outcome(const struct approver *approver, const struct open_question *question,
                          enum answer answer, bool was_heard)
{
    if (approver->json)
        print_event("over", question->id, NULL);
    else if (answer == ANSWER_ALWAYS)
        printf("Added \"allow = %s\" to %s's policy.\n", question->target, approver->account);
    else if (!was_heard)
        puts("That sandbox has ended.");
    else
        printf("%s %s for this sandbox.\n", answer == ANSWER_YES ? "Allowed" : "Refused", question->target);
}

/* The gateway hears before the rules come, so that the answer is logged even if its sandbox then ends. */
static void give_answer(struct dialogue *dialogue, enum answer answer)
{
    const struct approver *approver = dialogue->approver;
    const struct open_question question = dialogue->queue.questions[0];

    dialogue->shown = 0;
    if (answer == ANSWER_ALWAYS && !ask_root(approver->root, MESSAGE_ANSWER, question.target))
        return;
    const bool was_heard = question_queue_answer(&dialogue->queue, answer, approver->person);
    if (answer == ANSWER_ALWAYS)
        ask_root(approver->root, MESSAGE_RELOAD, "");
    print_outcome(approver, &question, answer, was_heard);
}

/* A line is an answer, which may have its question's id in front. */
static void take_line(struct dialogue *dialogue)
{
    char *word =
        dialogue->line + (starts_with(dialogue->line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    uint64_t id = dialogue->shown;

    word += strspn(word, " \t");
    if (isdigit((unsigned char)*word))
        id = strtoull(word, &word, 10);
    word += strspn(word, " \t");
    for (size_t end = strlen(word); end && isspace((unsigned char)word[end - 1]);)
        word[--end] = '\0';

    enum answer answer = ANSWER_NO;
    while (answer < ANSWER_NONE && strcasecmp(word, ANSWER_NAMES[answer]) != 0)
        answer++;
    const bool is_empty = !*word;
    forget_line(dialogue);

    if (id != dialogue->shown)
        return;
    if (answer != ANSWER_NONE) {
        give_answer(dialogue, answer);
        return;
    }
    if (!is_empty)
        complain("write yes, always or no, in full");
    prompt(dialogue);
}

/* A byte at a time, so that a script's later lines wait for their questions. */
static void read_input(struct dialogue *dialogue)
{
    char byte = '\n';

    const ssize_t size = read(STDIN_FILENO, &byte, 1);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return;
    if (size <= 0 && (!dialogue->length || dialogue->is_typed))
        dialogue->is_over = true;
    else if (byte == '\n')
        dialogue->has_line = true;
    else if (byte && dialogue->length < sizeof(dialogue->line) - 1)
        dialogue->line[dialogue->length++] = byte;
    else
        dialogue->line[0] = '?'; /* which is no answer */
}

static void advance(struct dialogue *dialogue)
{
    const struct question_queue *queue = &dialogue->queue;

    if (dialogue->shown && (!queue->count || queue->questions[0].id != dialogue->shown))
        withdraw_question(dialogue);
    for (;;) {
        if (!dialogue->shown && queue->count && now_ms() >= dialogue->paused_to)
            put_question(dialogue);
        if (!dialogue->shown || !dialogue->has_line)
            break;
        take_line(dialogue);
    }
    /* Only a script's plain lines are meant for questions to come. */
    if (dialogue->has_line && (dialogue->is_typed || isdigit((unsigned char)dialogue->line[0])))
        forget_line(dialogue);
}

static int await_news(struct dialogue *dialogue, struct error *error)
{
    struct question_queue *queue = &dialogue->queue;
    const size_t asker_count = queue->asker_count;
    AUTO_FREE struct pollfd *watched = must(calloc(asker_count + 2, sizeof(*watched)));
    struct pollfd *input = watched + asker_count, *listener = input + 1;
    const bool is_paused = !dialogue->shown && queue->count;

    for (size_t i = 0; i < asker_count; i++)
        watched[i] = (struct pollfd){queue->askers[i].socket, POLLIN};
    *input = (struct pollfd){dialogue->has_line ? -1 : STDIN_FILENO, POLLIN};
    *listener = (struct pollfd){dialogue->approver->listener, POLLIN};
    if (poll(watched, asker_count + 2, is_paused ? (int)MAX(0, dialogue->paused_to - now_ms()) : -1) < 0)
        return errno == EINTR ? 0 : fail_errno(error, "can't wait for questions");

    FOR_EACH_IN (asker, watched, asker_count)
        if (asker->revents)
            question_queue_hear(queue, asker->fd);
    if (listener->revents)
        question_queue_accept(queue, listener->fd, dialogue->draft);
    if (input->revents)
        read_input(dialogue);
    return 0;
}

static int read_draft(char *out, size_t size, struct error *error)
{
    for (size_t length = 0; length < size && read(STDIN_FILENO, out + length, 1) == 1; length++)
        if (out[length] == '\n') {
            out[length] = '\0';
            return 0;
        }
    return fail(error, EINVAL, "with --draft -, the first line of the input must name a draft");
}

int approver_run(const struct approver *approver, struct error *error)
{
    struct dialogue dialogue = {approver, approver->draft, .is_typed = isatty(STDIN_FILENO)};
    char draft[PATH_MAX];
    int r = 0;

    if (approver->draft && equal(approver->draft, "-")) {
        r = read_draft(draft, sizeof(draft), error);
        if (r < 0)
            return r;
        dialogue.draft = draft;
    }

    if (approver->json)
        print_event("listening", 0, NULL);
    else
        complain("waiting for %s's questions", approver->account);
    while (r >= 0 && !dialogue.is_over && !ferror(stdout)) {
        r = await_news(&dialogue, error);
        advance(&dialogue);
    }
    question_queue_free(&dialogue.queue);
    return r;
}
