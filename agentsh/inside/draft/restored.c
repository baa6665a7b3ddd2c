#include "inside/draft/restored.h"

#include "inside/draft/own_history.h"

#include <fcntl.h>
#include <sys/param.h>
#include <time.h>

#define TIMES_FILE "lent-at"     /* records "NANOSECONDS PATH", with no path for all files */
#define REPLACED_FILE "replaced" /* records "ID PATH", of each version that a lending wrote over */
#define NANOSECONDS 1000000000LL
#define TIME_HEADING "  mtime: "
#define SKIPPED "S " /* how git ls-files -t marks what a sparse checkout leaves out */

static int append_records(const struct side *side, const char *name, const struct strings *records,
                          struct error *error)
{
    AUTO_FREE char *path = mirror_file(side, name);
    AUTO_BYTES packed = names_pack(records, '\0');

    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    return fd < 0 || write_all(fd, packed.data, packed.size) < 0 ? fail_errno(error, "can't write %s", path)
                                                                 : 0;
}

int note_lending(const struct side *side, const struct changes *writes, struct error *error)
{
    AUTO_STRINGS times = {0};
    AUTO_STRINGS replaced = {0};
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    const long long time = now.tv_sec * NANOSECONDS + now.tv_nsec;
    if (!writes) {
        strings_addf(&times, "%lld ", time);
        return append_records(side, TIMES_FILE, &times, error);
    }
    FOR_EACH_IN (write, writes->items, writes->count) {
        strings_addf(&times, "%lld %s", time, write->path);
        if (write->old.mode)
            strings_addf(&replaced, "%s %s", write->old.id.hex, write->path);
    }
    const int r = append_records(side, TIMES_FILE, &times, error);
    return r < 0 ? r : append_records(side, REPLACED_FILE, &replaced, error);
}

/* Sets the time of each of the changes. It stays 0 where none is known, as in a draft of version 0.2.0. */
static int read_times(const struct side *side, const struct changes *changes, long long times[],
                      struct error *error)
{
    AUTO_FREE char *path = mirror_file(side, TIMES_FILE);
    AUTO_STRINGS records = {0};
    long long of_all = 0;

    const int r = list_load(path, &records, error);
    FOR_EACH_IN (record, records.items, records.count) {
        char *name = NULL;
        const long long time = strtoll(*record, &name, 10);
        const struct change *const change = *name ? changes_find(changes, name + 1) : NULL;
        if (change)
            times[change - changes->items] = time;
        else if (equal(name, " "))
            of_all = time;
    }
    FOR_EACH_IN (time, times, changes->count)
        *time = MAX(*time, of_all);
    return r;
}

/* Adds "ID PATH" for each changed file as it was before the person's unstaged edit. */
static int list_staged_versions(const struct side *side, const struct strings *lent, struct object_id base,
                                const struct changes *changes, struct strings *out, struct error *error)
{
    AUTO_CHANGES unstaged = {0};
    struct object_id staged;

    if (!value_after(lent, "staged") || !object_id_parse(value_after(lent, "staged"), &staged))
        return 0;
    const int r = trees_compare(&side->store, (struct comparison){staged, base}, &unstaged, error);
    FOR_EACH_IN (edit, unstaged.items, unstaged.count)
        if (edit->old.mode && changes_find(changes, edit->path))
            strings_addf(out, "%s %s", edit->old.id.hex, edit->path);
    return r;
}

/* Likewise as it was before any run brought an edit. The agent may have staged or committed that version. */
static int list_replaced_versions(const struct side *side, const struct changes *changes, struct strings *out,
                                  struct error *error)
{
    AUTO_FREE char *path = mirror_file(side, REPLACED_FILE);
    AUTO_STRINGS records = {0};

    const int r = list_load(path, &records, error);
    FOR_EACH_IN (record, records.items, records.count) {
        const char *const space = strchr(*record, ' ');
        const struct change *const change = space ? changes_find(changes, space + 1) : NULL;
        if (change && change->old.mode && !starts_with(*record, change->old.id.hex))
            strings_add(out, *record);
    }
    return r;
}

/* "  mtime: SECONDS:NANOSECONDS", among other lines. */
static long long time_in(const char *details)
{
    const char *const heading = strstr(details, TIME_HEADING);
    char *rest = NULL;

    if (!heading)
        return 0;
    const long long seconds = strtoll(heading + strlen(TIME_HEADING), &rest, 10);
    return *rest == ':' ? seconds * NANOSECONDS + strtoll(rest + 1, NULL, 10) : 0;
}

/* Each record is the indented lines about the last entry, and then "MODE ID STAGE\tPATH" of the next. */
static const char *entry_in(const char *record)
{
    while (starts_with(record, "  ") && strchr(record, '\n'))
        record = strchr(record, '\n') + 1;
    return record;
}

static int list_put_back(const struct side *side, const struct strings *lent, struct object_id base,
                         const struct changes *changes, struct strings *out, struct error *error)
{
    AUTO_STRINGS earlier = {0};
    AUTO_STRINGS records = {0};

    int r = list_staged_versions(side, lent, base, changes, &earlier, error);
    if (r < 0)
        return r;
    r = list_replaced_versions(side, changes, &earlier, error);
    if (r < 0 || !earlier.count)
        return r;
    names_sort(&earlier);
    AUTO_FREE long long *times = must(calloc(changes->count, sizeof(*times)));
    r = read_times(side, changes, times, error);
    if (r < 0)
        return r;

    r = git_records(IN(&side->own), ARGUMENTS("ls-files", "-z", "--stage", "--debug"), &records, error);
    for (size_t i = 0; i + 1 < records.count; i++) {
        const char *const entry = entry_in(records.items[i]), *const tab = strchr(entry, '\t');
        const struct change *const change = tab ? changes_find(changes, tab + 1) : NULL;
        if (!change)
            continue;
        const char *const id = strchrnul(entry, ' ') + 1;
        AUTO_FREE char *version = text_format("%.*s %s", (int)strcspn(id, " "), id, change->path);
        const long long lent_at = times[change - changes->items];
        if (sorted_names_contain(&earlier, version) && lent_at && time_in(records.items[i + 1]) > lent_at)
            strings_add(out, change->path);
    }
    return r;
}

/* As after git switch --orphan, where HEAD may have no commit yet. */
static bool has_left_lent_history(const struct side *side, const struct strings *lent)
{
    struct object_id commit;
    struct error ignored;

    if (!value_after(lent, "commit") || !object_id_parse(value_after(lent, "commit"), &commit))
        return false;
    return git_run(IN(&side->own, .may_say_no = true), ARGUMENTS("merge-base", "HEAD", commit.hex), NULL,
                   &ignored) != 0;
}

/* The files that are missing only because of what is checked out: an unrelated branch, or a sparse part. */
static int list_not_checked_out(const struct side *side, const struct strings *lent,
                                const struct changes *changes, struct strings *out, struct error *error)
{
    AUTO_STRINGS missing = {0};
    AUTO_STRINGS records = {0};

    FOR_EACH_IN (change, changes->items, changes->count)
        if (!change->new.mode)
            strings_add(&missing, change->path);
    if (!missing.count)
        return 0;
    if (has_left_lent_history(side, lent)) {
        strings_add_all(out, &missing);
        return 0;
    }

    const int r = git_records(IN(&side->own), ARGUMENTS("ls-files", "-z", "-t"), &records, error);
    FOR_EACH_IN (record, records.items, records.count)
        if (starts_with(*record, SKIPPED) && sorted_names_contain(&missing, *record + strlen(SKIPPED)))
            strings_add(out, *record + strlen(SKIPPED));
    return r;
}

int list_restored(const struct side *side, struct object_id base, struct object_id files, struct strings *out,
                  struct error *error)
{
    AUTO_STRINGS lent = {0};
    AUTO_CHANGES changes = {0};

    int r = history_load(side, &lent, error);
    if (r < 0)
        return r;
    r = trees_compare(&side->store, (struct comparison){base, files}, &changes, error);
    if (r < 0 || !changes.count)
        return r;
    r = list_put_back(side, &lent, base, &changes, out, error);
    if (r < 0)
        return r;
    return list_not_checked_out(side, &lent, &changes, out, error);
}
