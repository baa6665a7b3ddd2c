#include "mcp/encoding.h"

#include <openssl/evp.h>

/* Table 3-7 of the Unicode standard. */
static const struct {
    unsigned char first_min, first_max, second_min, second_max, length;
} sequences[] = {
    {0xc2, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3}, {0xe1, 0xec, 0x80, 0xbf, 3},
    {0xed, 0xed, 0x80, 0x9f, 3}, {0xee, 0xef, 0x80, 0xbf, 3}, {0xf0, 0xf0, 0x90, 0xbf, 4},
    {0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4},
};

static size_t character_length(const unsigned char *at, size_t left)
{
    if (at[0] < 0x80)
        return 1;
    FOR_EACH (form, sequences) {
        if (at[0] < form->first_min || at[0] > form->first_max)
            continue;
        if (left < form->length || at[1] < form->second_min || at[1] > form->second_max)
            return 0;
        for (size_t i = 2; i < form->length; i++)
            if ((at[i] & 0xc0) != 0x80)
                return 0;
        return form->length;
    }
    return 0;
}

size_t utf8_valid_prefix(const char *data, size_t size)
{
    size_t done = 0;
    for (size_t length = 1; done < size && length; done += length)
        length = character_length((const unsigned char *)data + done, size - done);
    return done;
}

json_object *json_lossy(const char *data, size_t size)
{
    AUTO_FREE char *text = must(calloc(size + 1, 3));
    char *end = text;

    for (size_t done = 0; done < size; done++) {
        const size_t valid = utf8_valid_prefix(data + done, size - done);
        end = mempcpy(end, data + done, valid);
        done += valid;
        if (done < size)
            end = stpcpy(end, "\xef\xbf\xbd");
    }
    return must(json_object_new_string_len(text, (int)(end - text)));
}

json_object *json_base64(const char *data, size_t size)
{
    AUTO_FREE char *text = must(calloc(size / 3 + 2, 4));
    EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)data, (int)size);
    return must(json_object_new_string(text));
}

int base64_decode(const char *text, size_t size, struct bytes *out)
{
    AUTO_FREE char *digits = must(calloc(size + 1, 1));
    size_t length = 0;

    for (size_t i = 0; i < size; i++)
        if (text[i] != '\n' && text[i] != '\r')
            digits[length++] = text[i];
    const size_t padding =
        length - strspn(digits, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
    if (length % 4 || padding > 2 || strspn(digits + length - padding, "=") != padding)
        return -EINVAL;

    AUTO_FREE char *data = must(calloc(length + 1, 1));
    if (EVP_DecodeBlock((unsigned char *)data, (const unsigned char *)digits, (int)length) < 0)
        return -EINVAL;
    out->size = length / 4 * 3 - padding;
    data[out->size] = '\0';
    out->data = TAKE_POINTER(data);
    return 0;
}

json_object *json_member(json_object *object, const char *key, json_type type)
{
    json_object *member = NULL;
    return json_object_object_get_ex(object, key, &member) && json_object_is_type(member, type) ? member
                                                                                                : NULL;
}

const char *json_member_text(json_object *object, const char *key)
{
    json_object *member = json_member(object, key, json_type_string);
    const char *text = member ? json_object_get_string(member) : NULL;
    return text && strlen(text) == (size_t)json_object_get_string_len(member) ? text : NULL;
}
