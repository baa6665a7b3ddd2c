/* The remedy for a refused system call. A change is offered only if the filter that it gives allows the call.
 */
#pragma once

#include "base/json.h"
#include "ctl/report/current_policy.h"

json_object *remedy_for_syscall(json_object *record, struct current_policy *policy);
