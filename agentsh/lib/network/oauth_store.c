#include "lib/network/oauth_store.h"

#define FILE_MAX (2UL * OAUTH_LOGIN_MAX)

/* Gives its two texts, each of which ends at a NUL. */
static int read_both(int file, struct bytes *out, struct error *error)
{
    *out = (struct bytes){must(calloc(1, FILE_MAX + 1)), FILE_MAX};
    if (TEMP_FAILURE_RETRY(pread(file, out->data, FILE_MAX, 0)) < 0)
        return fail_errno(error, "it can't be read");
    if (strlen(out->data) >= OAUTH_LOGIN_MAX)
        return fail(error, EFBIG, "it is larger than %d bytes", OAUTH_LOGIN_MAX - 1);
    return 0;
}

/* Its room was filled with NULs, so one that was torn ends too early to be JSON. */
static const char *latest_of(const struct bytes *both)
{
    const char *spare = both->data + OAUTH_LOGIN_MAX;
    AUTO_JSON json_t *whole = strlen(spare) < OAUTH_LOGIN_MAX ? json_parse(spare) : NULL;

    return json_is_object(whole) ? spare : both->data;
}

json_t *oauth_store_read(int file, struct error *error)
{
    CLEANUP(bytes_free) struct bytes both = {0};

    if (read_both(file, &both, error) < 0)
        return NULL;
    return oauth_login_parse(latest_of(&both), error);
}

static int write_durably(int file, const char *data, size_t size, size_t offset, struct error *error)
{
    if (lseek(file, (off_t)offset, SEEK_SET) < 0)
        return fail_errno(error, "it can't be written");

    const int r = write_all(file, data, size);
    if (r < 0)
        return fail_with(error, r, "it can't be written");
    return fsync(file) < 0 ? fail_errno(error, "it can't be written") : 0;
}

/* With its NUL, which ends it while the spare is being cleared. */
static int write_first(int file, const char *text, struct error *error)
{
    return write_durably(file, text, strlen(text) + 1, 0, error);
}

int oauth_store_prepare(int file, struct error *error)
{
    CLEANUP(bytes_free) struct bytes both = {0};
    AUTO_FREE char *zeros = must(calloc(1, FILE_MAX));

    int r = read_both(file, &both, error);
    if (r < 0)
        return r;

    const char *latest = latest_of(&both);
    if (latest != both.data) {
        r = write_first(file, latest, error);
        if (r < 0)
            return r;
    }
    return write_durably(file, zeros, FILE_MAX - strlen(latest), strlen(latest), error);
}

static struct bytes line_of(const json_t *login)
{
    char *line = json_line(login);
    return (struct bytes){line, strlen(line)};
}

int oauth_store_write(int file, const json_t *login, struct error *error)
{
    CLEANUP(bytes_free) struct bytes line = line_of(login);

    if (line.size >= OAUTH_LOGIN_MAX) {
        AUTO_JSON json_t *least = must(json_deep_copy(login));
        json_object_del(least, "access_token");
        bytes_free(&line);
        line = line_of(least);
    }
    if (line.size >= OAUTH_LOGIN_MAX)
        return fail(error, EFBIG, "its refresh token is too long");

    int r = write_durably(file, line.data, line.size, OAUTH_LOGIN_MAX, error);
    if (r < 0)
        return r;

    r = write_first(file, line.data, error);
    if (r < 0)
        return r;

    if (ftruncate(file, (off_t)line.size) < 0)
        return fail_errno(error, "it can't be written");
    return 0;
}
