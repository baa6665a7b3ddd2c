/*
 * How a session's command ended, and what it used. The keeper isn't that command's parent. So it traces the
 * one process of the login program that hears of the end, for as short a time as it can, and never the
 * command.
 */
#pragma once

#include "base/json.h"

#include <stdint.h>
#include <sys/types.h>

struct session;

struct outcome {
    pid_t witness; /* the process that is traced for this, or 0 */
    bool has_status, has_usage;
    int exit_status;
    uint64_t cpu_ms, peak_bytes;
};

/* These come while the process concerned waits for our answer. */
void outcome_note_admission(struct session *session);
void outcome_note_shell(struct session *session, pid_t shell);
void outcome_note_closing(struct session *session, uint64_t peak_kib);

/* For a traced process of the session that has stopped at a SIGCHLD, or has ended. */
void outcome_on_child_signal(struct session *session, pid_t pid);
void outcome_on_exit(struct session *session, pid_t pid, int wait_status);

/* Once the login program has ended: adds what is known to its session_end record. */
void outcome_put(struct session *session, json_object *record);
