/*
 * Tells the user, on their standard error, what the keeper has seen or done. A socket can linger, and a pipe
 * wait for a splice, as long as the agent likes. So helpers write and close such streams, and those are
 * counted.
 */
#pragma once

#include "root/keeper/core/helpers.h"

/* The streams of one session. Each is held until its process ends, so that a last notice comes before its
 * end. */
LIST_HEAD(streams, stream);

void streams_add_login(struct streams *streams, pid_t pid, int pidfd);
/* For agentsh. Takes over `pidfd`. `last_call` may still notify it, when its process has ended. */
void streams_add_shell(struct streams *streams, pid_t pid, int pidfd, void (*last_call)(void));
void streams_notify(const struct streams *streams, const char *text);
/* Returns to how many it writes. job.on_end is called for each, and may have been already. */
size_t streams_notify_then(const struct streams *streams, const char *text, struct job job);
void streams_close(struct streams *streams);

/* Writes to the process's standard error, and then calls job.on_end, whatever has become of that. */
void notice_process(int pidfd, const char *text, struct job job);
/* Sends `signal`, after the notice if there is one, and SIGKILL if it survives. Takes over `pidfd`. */
void notice_and_kill(int pidfd, const char *text, int signal);

/* A copy of the process's fd if that is a pipe, and otherwise -1. */
int stream_take_pipe(pid_t pid, int pidfd, int number);
void stream_close(int *fd);
