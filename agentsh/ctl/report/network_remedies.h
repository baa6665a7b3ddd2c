/* The remedies, as remedies.h describes them, for what the gateway refused. */
#pragma once

#include "base/json.h"
#include "ctl/report/current_policy.h"

json_object *remedy_for_connection(json_object *record, struct current_policy *policy);
json_object *remedy_for_request(json_object *record, struct current_policy *policy);
