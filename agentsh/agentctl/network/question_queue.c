#include "agentctl/network/question_queue.h"

#include "lib/audit/reading/draft_choice.h"
#include "lib/base/cleanup.h"
#include "lib/base/deadline.h"
#include "lib/policy/network.h"

#define INTRODUCTION_MS 2000
#define QUESTIONS_MAX 4096

void question_queue_free(struct question_queue *queue)
{
    FOR_EACH_IN (asker, queue->askers, queue->asker_count)
        close(asker->socket);
    free(queue->askers);
    free(queue->questions);
}

/* The keeper sends this before any gateway has the socket. */
void question_queue_accept(struct question_queue *queue, int listener, const char *draft)
{
    struct introduction introduction;
    CLEANUP(message_close_fds) struct message message = {.body = &introduction, .size = sizeof(introduction)};

    AUTO_CLOSE int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0 || message_receive(socket, &message, now_ms() + INTRODUCTION_MS) < 0 ||
        message.type != MESSAGE_APPROVER || message.size != sizeof(introduction))
        return;
    if (draft_is_picked(introduction.place.draft, draft))
        *APPEND(queue->askers, queue->asker_count) = (struct asker){take_fd(&socket), introduction};
}

/* With a NULL target, all of that gateway's. */
static void drop_questions(struct question_queue *queue, int socket, const char *target)
{
    const size_t before = queue->count;

    queue->count = 0;
    FOR_EACH_IN (question, queue->questions, before)
        if (question->asker.socket != socket || (target && !equal(question->target, target)))
            queue->questions[queue->count++] = *question;
}

static bool take_message(struct question_queue *queue, const struct asker *asker)
{
    struct question_message body;
    CLEANUP(message_close_fds) struct message message = {.body = &body, .size = sizeof(body)};
    struct open_question question = {.asker = *asker};
    struct endpoint target;

    if (message_receive(asker->socket, &message, 0) < 0 || message.size != sizeof(body) ||
        endpoint_parse(body.target, strnlen(body.target, sizeof(body.target)), 0, &target) < 0)
        return false;
    snprintf(question.target, sizeof(question.target), "%s:%u", target.host, target.port);
    drop_questions(queue, asker->socket, question.target);
    if (message.type != MESSAGE_QUESTION || queue->count == QUESTIONS_MAX)
        return message.type == MESSAGE_QUESTION_OVER;

    question.id = ++queue->last_id;
    question.deadline = now_ms() + INT64_C(1000) * body.seconds;
    *APPEND(queue->questions, queue->count) = question;
    return true;
}

void question_queue_hear(struct question_queue *queue, int socket)
{
    FOR_EACH_IN (asker, queue->askers, queue->asker_count) {
        if (asker->socket != socket)
            continue;
        if (take_message(queue, asker))
            return;
        drop_questions(queue, socket, NULL);
        close(socket);
        *asker = queue->askers[--queue->asker_count];
        return;
    }
}

bool question_queue_answer(struct question_queue *queue, enum answer answer, const char *person)
{
    const int socket = queue->questions[0].asker.socket;
    struct question_message body = {.answer = answer};

    snprintf(body.target, sizeof(body.target), "%s", queue->questions[0].target);
    snprintf(body.by, sizeof(body.by), "%s", person);
    drop_questions(queue, socket, body.target);
    return message_send(socket, &(struct message){MESSAGE_ANSWER, &body, sizeof(body)}) == 0;
}
