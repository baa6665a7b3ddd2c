#include "base/json.h"

/* The length of the well-formed UTF-8 sequence at `text`, or 0. */
static size_t sequence_length(const unsigned char *text)
{
    const unsigned char lead = text[0];
    const size_t length = lead < 0x80   ? 1
                          : lead < 0xc2 ? 0
                          : lead < 0xe0 ? 2
                          : lead < 0xf0 ? 3
                          : lead < 0xf5 ? 4
                                        : 0;

    for (size_t i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    /* Overlong forms, surrogates, and what lies beyond U+10FFFF. */
    if ((lead == 0xe0 && text[1] < 0xa0) || (lead == 0xed && text[1] > 0x9f) ||
        (lead == 0xf0 && text[1] < 0x90) || (lead == 0xf4 && text[1] > 0x8f))
        return 0;
    return length;
}

json_object *json_text(const char *text)
{
    AUTO_FREE char *valid = must(calloc(strlen(text) + 1, 3));
    for (char *end = valid; *text;) {
        const size_t length = sequence_length((const unsigned char *)text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
        text += length ?: 1;
    }
    return must(json_object_new_string(valid));
}

json_object *json_put(json_object *object, const char *key, json_object *value)
{
    return must(json_object_object_add(object, key, must(value)) < 0 ? NULL : value);
}

json_object *json_push(json_object *array, json_object *value)
{
    return must(json_object_array_add(array, must(value)) < 0 ? NULL : value);
}

void json_put_text(json_object *object, const char *key, const char *text)
{
    json_put(object, key, json_text(text));
}

void json_put_list(json_object *object, const char *key, const struct strings *items)
{
    json_object *array = json_put(object, key, json_object_new_array());
    FOR_EACH_IN (item, items->items, items->count)
        json_push(array, json_text(*item));
}

char *json_line(json_object *object)
{
    const unsigned char *text =
        must((void *)json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
    char *line = must(calloc(strlen((const char *)text) + 1, 6));
    char *end = line;

    /* json-c escapes the C0 controls, but not DEL or the C1 ones. */
    for (; *text; text++) {
        const bool c1 = text[0] == 0xc2 && text[1] < 0xa0;
        if (c1 || *text == 0x7f)
            end += sprintf(end, "\\u%04x", *(text += c1));
        else
            *end++ = (char)*text;
    }
    *end = '\n';
    return line;
}
