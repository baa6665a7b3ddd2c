/* An approver's gateways, and their open questions in the order in which they came. */
#pragma once

#include "lib/base/message.h"
#include "lib/base/question_protocol.h"

struct asker {
    int socket;
    struct introduction introduction;
};

struct open_question {
    uint64_t id; /* from 1 */
    struct asker asker;
    char target[TARGET_TEXT_SIZE]; /* HOST:PORT, in its one spelling */
    int64_t deadline;
};

struct question_queue {
    struct asker *askers;
    struct open_question *questions;
    size_t asker_count, count;
    uint64_t last_id;
};

void question_queue_free(struct question_queue *queue);
/* Takes the next gateway from the listener, if it is that draft's, or `draft` is NULL. */
void question_queue_accept(struct question_queue *queue, int listener, const char *draft);
/* Reads one message, none of which is trusted. A gateway that has gone or makes no sense is dropped. */
void question_queue_hear(struct question_queue *queue, int socket);
/* Tells the first question's gateway, and drops that question. False if the gateway has gone. */
bool question_queue_answer(struct question_queue *queue, enum answer answer, const char *person);
