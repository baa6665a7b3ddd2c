#pragma once

#include "inside/draft/side.h"

/* remotes: replies with the URL of each repository that a push line of the policy names. */
request_handler request_remotes;
