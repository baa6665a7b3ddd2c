#include "agentdraft/agent/sending.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#define OUTGOING "outgoing"
#define ROOM_TO_SPARE (UINT64_C(1) << 30)

/* Deltas that exist are sent as they are. To look for more would cost more time than it saves. */
static int start_packer(const struct conversation *conversation, const struct strings *revisions,
                        const char *destination, struct git_job *job, struct error *error)
{
    const struct repository *const store = &conversation->draft->store;
    const bool is_partial = conversation->may_lack_objects;
    AUTO_STRINGS objects = {0};

    /* Only rev-list can pass over a missing tree. */
    const int r = is_partial ? git_lines(IN(store, .input = revisions),
                                         ARGUMENTS("rev-list", "--objects", "--no-object-names",
                                                   "--missing=allow-any", "--stdin"),
                                         &objects, error)
                             : 0;
    if (r < 0)
        return r;
    return git_start(IN(store, .input = is_partial ? &objects : revisions),
                     ARGUMENTS("-c", "core.fsync=none", "pack-objects", "-q", "--delta-base-offset",
                               "--window=0", "--compression=1", is_partial ? "--no-revs" : "--revs",
                               destination),
                     job, error);
}

static int send_pack(struct conversation *conversation, const struct strings *revisions, struct error *error)
{
    AUTO_GIT_JOB packer = {0};

    int r = start_packer(conversation, revisions, "--stdout", &packer, error);
    if (r < 0)
        return r;
    r = send_request(conversation, error, "receive");
    if (r < 0)
        return r;
    r = send_stream(conversation, packer.output, error);
    if (r < 0)
        return r;
    if (conversation->requests >= 0)
        r = git_finish(&packer, NULL, error);
    if (r < 0)
        return r;
    return read_reply(conversation, REPLY_OK, NULL, error);
}

/* Whether the person's disk could hold the project's objects twice over, and still not be nearly full. */
static bool has_room_for_history(const struct draft *draft)
{
    const struct repository project = {.work_tree = draft->project};
    AUTO_STRINGS lines = {0};
    AUTO_STRINGS sizes = {0};
    struct statvfs disk;
    struct error ignored; /* a plain folder has no history */
    uint64_t wanted = ROOM_TO_SPARE;

    if (!draft->has_history || fstatvfs(draft->lock, &disk) < 0 ||
        git_lines(IN(&project), ARGUMENTS("count-objects", "-v"), &lines, &ignored) < 0 ||
        value_after(&lines, "alternate:"))
        return false;
    names_add_values(&sizes, &lines, "size:");
    names_add_values(&sizes, &lines, "size-pack:");
    FOR_EACH_IN (kibibytes, sizes.items, sizes.count)
        wanted += strtoull(*kibibytes, NULL, 10) * 1024 * 2;
    return (uint64_t)disk.f_bavail * disk.f_frsize > wanted;
}

static int send_pack_file(struct conversation *conversation, const char *folder, struct object_id pack,
                          const char *ending, struct error *error)
{
    AUTO_FREE char *path = text_format("%s/pack-%s.%s", folder, pack.hex, ending);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(error, "can't read %s", path);
    int r = send_request(conversation, error, "put %s %jd", basename(path), (intmax_t)status.st_size);
    if (r < 0)
        return r;
    r = send_stream(conversation, fd, error);
    if (r < 0)
        return r;
    return read_reply(conversation, REPLY_OK, NULL, error);
}

static int pack_and_send(struct conversation *conversation, const struct strings *revisions,
                         const char *folder, struct error *error)
{
    AUTO_FREE char *stem = text_format("%s/pack", folder);
    AUTO_GIT_JOB packer = {0};
    AUTO_BYTES printed = {0};
    struct object_id pack;

    int r = make_directories(folder, error);
    if (r < 0)
        return r;
    r = start_packer(conversation, revisions, stem, &packer, error);
    if (r < 0)
        return r;
    r = wait_for_output(conversation, packer.output, error);
    if (r < 0)
        return r;
    r = git_finish(&packer, &printed, error);
    if (r < 0)
        return r;
    if (!object_id_parse(printed.data, &pack))
        return fail(error, EPROTO, "git pack-objects printed no pack's name");

    /* git reads a pack only once its index is there. */
    r = send_pack_file(conversation, folder, pack, "pack", error);
    if (r < 0)
        return r;
    return send_pack_file(conversation, folder, pack, "idx", error);
}

/*
 * To index a pack, the agent's git must unpack every object, which is half of a first run's work. Ours has
 * the index at no cost, but only of a pack that it writes to disk.
 */
static int send_indexed_pack(struct conversation *conversation, const struct strings *revisions,
                             struct error *error)
{
    AUTO_FREE char *folder = draft_file(conversation->draft, "store/" OUTGOING);
    struct error ignored; /* it goes with the draft at the latest */

    const int r = pack_and_send(conversation, revisions, folder, error);
    remove_recursively(folder, false, &ignored);
    return r;
}

int send_objects(struct conversation *conversation, const struct strings *wanted,
                 const struct strings *perhaps_known, struct error *error)
{
    AUTO_STRINGS asked = {0};
    AUTO_STRINGS known = {0};
    AUTO_STRINGS readable = {0};
    AUTO_STRINGS revisions = {0};

    if (*conversation->draft->base.hex) {
        strings_add_all(&asked, wanted);
        strings_add_all(&asked, perhaps_known);
    }
    names_sort(&asked);
    names_remove(&asked, "");
    int r = agent_has(conversation, &asked, &known, error);
    FOR_EACH_IN (id, wanted->items, wanted->count)
        if (!sorted_names_contain(&known, *id))
            strings_add(&revisions, *id);
    if (r < 0 || !revisions.count)
        return r;

    /* The project may have pruned some, but the base has been restored by now. */
    if (strings_contain(&known, conversation->draft->base.hex))
        strings_add(&readable, conversation->draft->base.hex);
    names_remove(&known, conversation->draft->base.hex);
    r = git_present(&conversation->draft->store, &known, &readable, error);
    FOR_EACH_IN (id, readable.items, readable.count)
        strings_addf(&revisions, "^%s", *id);
    if (r < 0)
        return r;
    progress_begin(&conversation->progress, "sending");
    if (!*conversation->draft->base.hex && has_room_for_history(conversation->draft))
        r = send_indexed_pack(conversation, &revisions, error);
    else
        r = send_pack(conversation, &revisions, error);
    progress_end(&conversation->progress);
    return r;
}
