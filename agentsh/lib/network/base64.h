#pragma once

#include "lib/base/files.h"

/* Takes either alphabet, with or without padding. The caller frees *out, whatever the result. */
bool base64_decode_any(const char *text, size_t size, struct bytes *out);
