#include "inside/draft/base_state.h"

#include "inside/draft/put_back.h"

#include "lib/cli/cli.h"

#include <fcntl.h>

#define STATE_FILE "base"
#define STATE_BYTES                                                                                          \
    128 /* always, and within one sector: so it is rewritten at once, even on a full volume                  \
         */

void base_state_free(struct base_state *state)
{
    strings_free(&state->held);
}

struct swaps checkout_swaps(const struct side *side)
{
    static char *staging;

    if (!staging)
        staging = mirror_file(side, "staging");
    return (struct swaps){side->checkout, staging, side->root};
}

void swaps_lead_to(struct swaps *swaps, const char *mark, struct object_id tree, struct object_id fallback)
{
    swaps->note = text_format("%s %s %s", mark, tree.hex, fallback.hex);
}

void list_held(const struct swaps *swaps, struct strings *out)
{
    FOR_EACH_IN (swap, swaps->items, swaps->count)
        if (!swap->is_done)
            strings_add(out, swap->path);
}

/* "MARK TREE FALLBACK", where the last may be left out. It takes them only if the mark is a later one. */
static bool take_if_later(const char *text, struct base_state *state)
{
    struct object_id tree;
    char *rest = NULL;

    const uint64_t mark = strtoull(text, &rest, 10);
    if (mark <= state->mark || *rest != ' ' || !object_id_parse(rest + 1, &tree))
        return false;
    rest += 1 + strlen(tree.hex);
    state->mark = mark;
    state->tree = state->fallback = tree;
    if (*rest == ' ')
        object_id_parse(rest + 1, &state->fallback);
    return true;
}

int base_state_read(const struct side *side, struct base_state *out, struct error *error)
{
    AUTO_FREE char *path = mirror_file(side, STATE_FILE);
    AUTO_SWAPS swaps = checkout_swaps(side);
    AUTO_BYTES text = {0};

    const int r = read_file_at(AT_FDCWD, path, STATE_BYTES, &text);
    if (r < 0)
        return r == -ENOENT ? 0 : fail_with(error, r, "can't read %s", path);
    take_if_later(text.data, out);

    const int has_plan = swaps_load(&swaps, error);
    if (has_plan > 0 && take_if_later(swaps.note, out))
        list_held(&swaps, &out->held);
    return has_plan < 0 ? has_plan : 0;
}

int clear_swaps(const struct side *side, struct error *error)
{
    const struct swaps place = checkout_swaps(side);
    AUTO_STRINGS rescued = {0};

    const int r = swaps_clear(&place, &rescued, error);
    FOR_EACH_IN (path, rescued.items, rescued.count)
        complain("a file was written just as it was replaced, and is kept as %s", *path);
    return r;
}

/* mark MARK BASE. It makes the mirror anew if the agent has deleted that. */
int request_mark(struct side *side, char *const words[], struct error *error)
{
    AUTO_FREE char *path = mirror_file(side, STATE_FILE);
    char text[STATE_BYTES] = "";
    struct object_id base;
    struct error ignored; /* as on a full volume; the files then stay under suspicion */

    if (access(side->mirror, F_OK) < 0 &&
        store_create(&side->store, strlen(words[1]) > 40 ? "sha256" : "sha1", MIRROR_SETTINGS, error) < 0)
        return -EIO;
    /* After a power cut, files that are empty would pass for the agent's work. */
    if (side->is_new && syncfs(side->root) < 0)
        return fail_errno(error, "can't write the draft to disk");
    snprintf(text, sizeof(text), "%s %s\n", words[0], words[1]);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || write_all(fd, text, sizeof(text)) < 0 || fsync(fd) < 0)
        return fail_errno(error, "can't write %s", path);
    side->is_new = false;
    if (object_id_parse(words[1], &base))
        forget_put_back(side, base, &ignored);

    const int r = clear_swaps(side, error);
    return r < 0 ? r : reply(error, "ok");
}
