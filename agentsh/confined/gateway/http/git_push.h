/* Holds a git push against a service's push lines, and refuses it so that git says why. Pure. */
#pragma once

#include "confined/gateway/bodies/body_verdict.h"
#include "confined/gateway/bodies/push_reader.h"
#include "confined/gateway/http/head.h"

#define PUSH_RESULT_TYPE "application/x-git-receive-pack-result"

/* A reader for its body, or NULL if it is refused. */
struct push_reader *push_judge_head(const struct head *request, const char *path, struct verdict *verdict);
/* For a reader that is done, and has found no probe. Returns whether it passes; `needs` is then its refs. */
bool push_judge(const struct push_reader *push, const char *path, struct verdict *verdict);
/* Turns down each ref, as a server would. It is for a push that was read, and wants a report. */
void push_write_report(const struct push_reader *push, const struct refusal *refusal, struct evbuffer *out);
