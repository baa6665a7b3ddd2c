/* The input is read as each of these: AWS's credentials, a login, its file, an OAuth answer and a renewal. */
#include "lib/network/aws_credentials.h"
#include "lib/network/oauth_store.h"
#include "lib/network/renewed_keys.h"

#include "fuzz.h"

#include <sys/mman.h>

#define SECRET "a-secret-that-no-error-quotes"

static void assert_fits_a_header(const char *text)
{
    for (const char *c = text; c && *c; c++)
        assert(*c >= ' ' && *c <= '~');
}

static void assert_discreet(const struct error *error)
{
    assert_one_line(error);
    assert(!strstr(error->text, SECRET));
}

static void read_credentials(const char *text)
{
    CLEANUP(aws_credentials_free) struct aws_credentials read = {0};
    CLEANUP(aws_credentials_free) struct aws_credentials again = {0};
    struct error error;

    if (aws_credentials_parse(text, &read, &error) < 0) {
        assert_discreet(&error);
        return;
    }
    assert_fits_a_header(read.id.data);
    assert_fits_a_header(read.token.data);

    CLEANUP(bytes_free) struct bytes written = aws_credentials_text(&read);
    assert(aws_credentials_parse(written.data, &again, &error) == 0);
    assert(equal(read.id.data, again.id.data) && equal(read.secret.data, again.secret.data));
    assert(read.token.size == again.token.size && read.expiry == again.expiry);
}

/* Whatever the file held, getting ready for a renewal changes nothing, and what is written reads back. */
static void use_store(const struct bytes *input, const json_t *next)
{
    const size_t first = strlen(input->data);
    AUTO_CLOSE int file = memfd_create("login", 0);
    struct error error;

    assert(write_all(file, input->data, first) == 0);
    if (first < input->size)
        assert(pwrite(file, input->data + first + 1, input->size - first - 1, OAUTH_LOGIN_MAX) >= 0);
    AUTO_JSON json_t *before = oauth_store_read(file, &error);
    if (!before) {
        assert_discreet(&error);
        return;
    }
    assert_fits_a_header(member_text(before, "access_token"));
    assert_fits_a_header(member_text(before, "account_id"));
    CLEANUP(bytes_free) struct bytes form = oauth_request_body(before, "app", false);
    assert_fits_a_header(form.data);

    assert(oauth_store_prepare(file, &error) == 0);
    AUTO_JSON json_t *prepared = oauth_store_read(file, &error);
    assert(json_equal(before, prepared));

    const json_t *expected = oauth_store_write(file, next, &error) == 0 ? next : before;
    AUTO_JSON json_t *after = oauth_store_read(file, &error);
    assert(after || strstr(error.text, "stand-in"));
    assert(!after || equal(member_text(after, "refresh_token"), member_text(expected, "refresh_token")));
}

static void read_renewal(const struct bytes *input)
{
    CLEANUP(renewed_key_free) struct renewed_key read = {0};
    const time_t now = 1800000000;

    renewed_key_parse(input, &read);
    /* No record puts the next renewal off for long. */
    assert(renewed_key_strain(&read, now) <= now + 70);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(bytes_free) struct bytes input = {memcpy(must(calloc(1, size + 1)), data, size), size};
    struct error error;

    AUTO_JSON json_t *login = oauth_login_parse(SECRET, &error);
    if (oauth_take_answer(login, size % 2 ? 200 : 400, &input, 1000, &error) < 0)
        assert_discreet(&error);
    else
        assert(member_number(login, "expires_at") > 1000);
    assert_fits_a_header(member_text(login, "access_token"));

    use_store(&input, login);
    read_credentials(input.data);
    read_renewal(&input);
    return 0;
}
