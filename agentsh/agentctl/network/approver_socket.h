/* The socket at which an account's gateways reach this process: see lib/base/question_protocol.h. */
#pragma once

#include "lib/base/error.h"

/* Returns it once the gateways that are running have been connected. Later ones follow as they start. */
int approver_socket_open(const char *account, struct error *error);
void approver_socket_remove(const char *account);
/* No gateway reaches the approvers that are running now, even under a later agent of that name. */
void approver_sockets_remove_all(const char *account);

/* Has the gateways forget each yes that the rule covers. Returns how many of them had one. */
int approvals_take_back(const char *account, const char *rule, struct error *error);
