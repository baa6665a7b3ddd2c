/* Logins that wait for their answer: a sandbox and all that the module needs to enter it, or the reason why
 * not. */
#pragma once

#include "lib/base/protocol.h"
#include "root/keeper/core/loop.h"

/* Takes over both fds. */
void admission_begin(int socket, int pidfd, const struct login_request *request);
void admissions_review(bool stopping);
bool admissions_are_waiting(void);
bool admissions_last_succeeded(void);
