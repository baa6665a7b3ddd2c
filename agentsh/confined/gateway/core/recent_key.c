#include "confined/gateway/core/recent_key.h"

#include "confined/gateway/core/rulebook.h"
#include "lib/base/deadline.h"

#define KEPT_MS 5
#define WIPED_SECONDS 1

static struct {
    char *name;
    struct bytes key;
    unsigned edition;
    int64_t asked_ms;
} recent;

static void forget(int fd, short what, void *data)
{
    (void)fd, (void)what, (void)data;
    free(TAKE_POINTER(recent.name));
    bytes_free(&recent.key);
}

static bool is_recent(const char *name)
{
    return recent.name && equal(recent.name, name) && recent.edition == rulebook.edition &&
           now_ms() - recent.asked_ms < KEPT_MS;
}

static int read_anew(const char *name, struct error *error)
{
    static struct event *wiper;

    forget(-1, 0, NULL);
    recent.asked_ms = now_ms();
    const int r = rulebook_read_key(name, &recent.key, error);
    if (r < 0)
        return r;

    recent.name = text_copy(name);
    recent.edition = rulebook.edition;
    if (!wiper)
        wiper = event_for(-1, 0, forget, NULL);
    event_await(wiper, WIPED_SECONDS);
    return 0;
}

int recent_key_read(const char *name, struct bytes *out, struct error *error)
{
    const int r = is_recent(name) ? 0 : read_anew(name, error);
    if (r < 0)
        return r;

    *out = (struct bytes){must(calloc(1, recent.key.size + 1)), recent.key.size};
    memcpy(out->data, recent.key.data, recent.key.size);
    return 0;
}
