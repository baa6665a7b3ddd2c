/* What a service allows when it has push lines or api = graphql, and no allow line. */
#pragma once

#include "lib/policy/policy.h"

/* Every request, the usual default, would lead round both. Call it once the fields are filled. */
void narrow_default_requests(struct policy *policy);
