/* Bedrock and Vertex name Anthropic's models in the path, and each in its own way. Pure. */
#pragma once

#include "confined/gateway/bodies/api.h"

/*
 * For a path that fits the call. Gives Anthropic's own name where it shows, for the caller to free, and
 * whether the request is bound to a region, which costs more.
 */
char *cloud_model_name(enum cloud cloud, const char *path, bool *is_regional);
