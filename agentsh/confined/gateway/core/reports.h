/* What the gateway tells the logger, and the client that it refuses. */
#pragma once

#include "lib/base/question_protocol.h"
#include "lib/policy/access.h"

struct refusal {
    unsigned status; /* as HTTP has it; 0 for none */
    struct error why;
};

#define refusal_set(refusal, code, ...)                                                                      \
    ((refusal)->status = (code), error_set(&(refusal)->why, 0, __VA_ARGS__))

/* `address` is the one that the host led to, if that is the reason, or else "". */
void report_connection(const struct endpoint *target, bool allowed, const char *reason, const char *address);
/* For a target that is denied or has no rule. */
void report_out_of_reach(const struct endpoint *target, enum reach reach, struct refusal *out);
void report_answer(const struct endpoint *target, enum answer answer, const char *by);

struct request_report {
    const char *service, *method, *path, *reason;
    unsigned status;
    bool allowed;
    const char *needs;           /* see struct request_decision */
    const struct charge *charge; /* either may be NULL */
};

void report_request(const struct endpoint *target, const struct request_report *request);
/* See alterations.h. */
void report_altered(const struct alteration *alteration);
void report_spending(const struct spending *spending);
/* For the sandbox's sessions. Returns a number for notice_await(). */
uint64_t report_notice(const char *line);

/* `file` is for the requests that are under way: see REQUESTS_MAX. */
void reports_open(int socket, int file);
/* Returns a ticket above 0, or 0 if there is no room. */
size_t report_pending(const struct endpoint *target, const struct request_report *request);
void report_amend(size_t ticket, const struct endpoint *target, const struct request_report *request,
                  const struct pace *pace);
/* Takes 0 too. */
void report_settled(size_t ticket);
