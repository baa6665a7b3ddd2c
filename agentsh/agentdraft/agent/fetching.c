#include "agentdraft/agent/fetching.h"

#include "agentdraft/agent/pack_meter.h"
#include "agentdraft/agent/tree_checks.h"

#include <fcntl.h>

#define OBJECTS_MAX (3 * NEW_FILES_MAX) /* each may have a folder of its own, and older versions */
#define INCOMING "incoming"             /* a pack that git doesn't read objects from yet */

static int download(struct conversation *conversation, const char *path, struct pack_meter *meter,
                    struct error *error)
{
    static char data[1 << 18];

    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(error, "can't write %s", path);

    progress_begin(&conversation->progress, "receiving");
    while (meter->part != PACK_END) {
        const ssize_t size = read_data(conversation, data, sizeof(data), error);
        if (size < 0)
            return (int)size;
        conversation->progress.bytes += (uint64_t)size;

        int r = pack_meter_feed(meter, data, (size_t)size);
        if (r == -EFBIG)
            return too_large(conversation->draft, meter->byte_limit, error);
        if (r == -EMLINK)
            return too_many(conversation->draft, error);
        if (r < 0)
            return reply_makes_no_sense(conversation, error);
        r = write_all(file, data, (size_t)size);
        if (r < 0)
            return fail_with(error, r, "can't write %s", path);
    }
    return fsync(file) < 0 ? fail_errno(error, "can't write %s", path) : 0;
}

static int move_pack(const struct draft *draft, const struct object_id *pack, const char *ending,
                     struct error *error)
{
    AUTO_FREE char *from = text_format(INCOMING ".%s", ending);
    AUTO_FREE char *to = text_format("store/objects/pack/pack-%s.%s", pack->hex, ending);
    return renameat(draft->lock, from, draft->lock, to) < 0 ? fail_errno(error, "can't rename %s", from) : 0;
}

/* git checks each object's form and hash, and that all that it refers to is there. */
static int admit_pack(const struct draft *draft, const char *path, struct object_id *pack,
                      struct error *error)
{
    int r = git_object(IN(&draft->store), ARGUMENTS("index-pack", "--strict", path), pack, error);
    if (r < 0)
        return fail(error, EBADMSG, "%s's changes are refused: %s", draft->agent, error->text);

    /* The caller may remove a new pack again, but an earlier apply may depend on one that is sent twice. */
    AUTO_FREE char *index = text_format("store/objects/pack/pack-%s.idx", pack->hex);
    if (faccessat(draft->lock, index, F_OK, 0) == 0) {
        *pack = (struct object_id){""};
        return 0;
    }
    r = move_pack(draft, pack, "pack", error);
    return r < 0 ? r : move_pack(draft, pack, "idx", error);
}

static void remove_pack(const struct draft *draft, const char *stem)
{
    static const char *const endings[] = {"idx", "pack", "rev"};

    FOR_EACH (ending, endings) {
        AUTO_FREE char *name = text_format("%s.%s", stem, *ending);
        unlinkat(draft->lock, name, 0);
    }
}

int fetch_objects(struct conversation *conversation, const struct strings *list, uint64_t byte_limit,
                  struct object_id *pack, struct error *error)
{
    const struct draft *const draft = conversation->draft;
    CLEANUP(pack_meter_free) struct pack_meter meter = {byte_limit, OBJECTS_MAX, strlen(draft->base.hex) / 2};
    AUTO_FREE char *path = draft_file(draft, INCOMING ".pack");

    remove_pack(draft, INCOMING);
    int r = ask_with_list(conversation, "pack", list, REPLY_OK, NULL, error);
    if (r < 0)
        return r;
    r = download(conversation, path, &meter, error);
    progress_end(&conversation->progress);
    if (r == 0 && meter.objects)
        r = admit_pack(draft, path, pack, error);
    remove_pack(draft, INCOMING);
    return r;
}

void drop_fetched(const struct draft *draft, struct object_id pack)
{
    AUTO_FREE char *stem = text_format("store/objects/pack/pack-%s", pack.hex);
    remove_pack(draft, stem);
}
