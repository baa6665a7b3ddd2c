#include "lib/network/base64.h"

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

#include <limits.h>
#include <openssl/evp.h>

bool base64_decode_any(const char *text, size_t size, struct bytes *out)
{
    while (size && text[size - 1] == '=')
        size--;
    if (size % 4 == 1 || size > INT_MAX - 4)
        return false;

    /* OpenSSL takes only whole groups, in the first alphabet. */
    const size_t whole = (size + 3) / 4 * 4;
    CLEANUP(bytes_free) struct bytes plain = {must(calloc(1, whole + 1)), whole};
    memset(plain.data, 'A', whole);
    for (size_t i = 0; i < size; i++) {
        plain.data[i] = text[i];
        if (text[i] == '-')
            plain.data[i] = '+';
        if (text[i] == '_')
            plain.data[i] = '/';
    }

    *out = (struct bytes){must(calloc(1, whole + 1)), size * 3 / 4};
    const int count =
        EVP_DecodeBlock((unsigned char *)out->data, (const unsigned char *)plain.data, (int)whole);
    out->data[out->size] = '\0';
    return count >= 0 && (size_t)count == whole / 4 * 3;
}
