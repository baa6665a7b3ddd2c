/* The input's lines are what a gateway says to agentctl approve: a byte for the type, and then a target. */
#include "agentctl/network/question_queue.h"
#include "lib/policy/network.h"

#include "fuzz.h"

#include <sys/param.h>

static void check(const struct question_queue *queue)
{
    FOR_EACH_IN (question, queue->questions, queue->count) {
        const char *target = question->target;
        struct network_rule rule;
        struct error error;

        /* What she is shown is one host and port, and the very text that an "always" would write. */
        assert(!target[strspn(target, "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]")]);
        assert(network_denial_parse(target, &rule, &error) == 0 && !rule.wildcard &&
               rule.at.port != ANY_PORT);
        AUTO_FREE char *written = network_rule_text(&rule);
        assert(equal(written, target));
        FOR_EACH_IN (earlier, queue->questions, question - queue->questions)
            assert(earlier->id < question->id && !equal(earlier->target, target));
    }
    assert(queue->asker_count || !queue->count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t types[] = {MESSAGE_QUESTION, MESSAGE_QUESTION_OVER, MESSAGE_QUESTION,
                                     MESSAGE_ANSWER};
    CLEANUP(question_queue_free) struct question_queue queue = {0};
    int pair[2];

    assert(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0);
    AUTO_CLOSE int gateway = pair[0];
    APPEND(queue.askers, queue.asker_count)->socket = pair[1];

    for (size_t at = 0; at + 1 < size && queue.asker_count;) {
        const uint8_t kind = data[at++], *end = memchr(data + at, '\n', size - at);
        const size_t length = end ? (size_t)(end - data) - at : size - at;
        struct question_message body = {0};

        memcpy(&body, data + at, MIN(length, sizeof(body)));
        at += length + 1;
        assert(message_send(gateway, &(struct message){types[kind % ARRAY_SIZE(types)], &body,
                                                       sizeof(body) - (kind == UINT8_MAX)}) == 0);
        question_queue_hear(&queue, pair[1]);
        check(&queue);
    }
    return 0;
}
