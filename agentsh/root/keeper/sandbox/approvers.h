/* Connects gateways to those who answer their questions: see lib/base/question_protocol.h. */
#pragma once

#include "lib/base/question_protocol.h"
#include "root/keeper/core/helpers.h"

/* To the approver whose socket has that number, or with 0 to all. Where it fails, nobody is asked. */
void approvers_introduce(const struct helper *gateway, struct introduction *introduction, uint32_t number);
