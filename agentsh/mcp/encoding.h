/* Bytes as JSON text: UTF-8 and base64. */
#pragma once

#include "base/files.h"
#include "base/json.h"

/* How many of the leading bytes are well-formed UTF-8. */
size_t utf8_valid_prefix(const char *data, size_t size);
/* A JSON string of any bytes, NULs included: what isn't UTF-8 becomes U+FFFD. */
json_object *json_lossy(const char *data, size_t size);
json_object *json_base64(const char *data, size_t size);
/* Takes padded base64, and skips line breaks. Anything else gives -EINVAL. */
int base64_decode(const char *text, size_t size, struct bytes *out);

/* NULL unless `object` has that member, with that type. */
json_object *json_member(json_object *object, const char *key, json_type type);
/* NULL unless the member is a string without a NUL. */
const char *json_member_text(json_object *object, const char *key);

static inline void json_put_number(json_object *object, const char *key, int64_t value)
{
    json_put(object, key, json_object_new_int64(value));
}

static inline void json_put_flag(json_object *object, const char *key, bool value)
{
    json_put(object, key, json_object_new_boolean(value));
}
