/*
 * What a gateway and an approver, which is a running agentctl approve, say to each other under [network] ask.
 * An approver listens on a socket in root's directory. The keeper connects each gateway to it, and reads
 * nothing of what follows.
 */
#pragma once

#include "lib/base/protocol.h"

/* Formats, for an account's name, which has no plus. */
#define APPROVER_SOCKET RUN_DIR "/%s+approver.%u"
#define APPROVER_SOCKETS RUN_DIR "/%s+approver.*"

enum answer {
    ANSWER_NO,
    ANSWER_YES,    /* for this sandbox */
    ANSWER_ALWAYS, /* the policy has it by now */
    ANSWER_NONE,   /* in time; no approver says this */
    ANSWER_COUNT
};
#define ANSWER_NAMES ((const char *const[ANSWER_COUNT]){"no", "yes", "always", "none"})

#define TARGET_TEXT_SIZE 264

/* A question is known by its target. The texts may lack their NULs. */
struct question_message {
    char target[TARGET_TEXT_SIZE]; /* HOST:PORT, or for MESSAGE_FORGET a rule */
    char by[64];                   /* who gave the answer */
    uint32_t answer;
    uint32_t seconds; /* that a question has left */
};

/* For the log. */
struct answer_report {
    char host[256], by[64];
    uint16_t port, answer;
};

/* The keeper's word on whose gateway is at the other end. */
struct introduction {
    struct draft_place place;
    char session[SESSION_ID_SIZE]; /* empty if the sandbox is shared */
};
