/* In the office: which drafts are running, how they ended, and how large they are. */
#include "inside/draft/runs/run_file.h"
#include "inside/draft/runs/run_verbs.h"
#include "lib/base/deadline.h"
#include "lib/base/draft_names.h"
#include "lib/base/json.h"
#include "lib/containers/own_ids.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <search.h>
#include <sys/file.h>

#define LOGOUT_MS 200 /* a sandbox outlives its last login by a moment */

static uint64_t bytes_counted;
static void *linked_files;

static int compare_inodes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(ino_t));
}

static bool is_counted_already(ino_t inode)
{
    if (tfind(&inode, &linked_files, compare_inodes))
        return true;
    must(tsearch(memcpy(must(malloc(sizeof(inode))), &inode, sizeof(inode)), &linked_files, compare_inodes));
    return false;
}

static int count_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)path, (void)place;
    if (kind != FTW_NS && !(kind == FTW_F && status->st_nlink > 1 && is_counted_already(status->st_ino)))
        bytes_counted += (uint64_t)status->st_blocks * 512;
    return 0;
}

static json_t *size_of(const char *path)
{
    bytes_counted = 0;
    const int r = nftw(path, count_file, 64, FTW_PHYS);
    tdestroy(TAKE_POINTER(linked_files), free);
    return r < 0 ? json_null() : json_unsigned(bytes_counted);
}

/* A draft's sandbox holds a shared lock on its folder. */
static bool has_sandbox(int folder, int64_t deadline)
{
    while (flock(folder, LOCK_EX | LOCK_NB) < 0) {
        if (now_ms() >= deadline)
            return true;
        poll(NULL, 0, 5);
    }
    (void)flock(folder, LOCK_UN); /* or else when the folder is closed */
    return false;
}

/* Returns whether any is going on. */
static bool describe_runs(int home, json_t *state)
{
    bool is_going = false;

    for (unsigned number = 1; number <= RUNS_MAX; number++) {
        AUTO_CLOSE int file = run_file_open(home, number);
        if (file < 0)
            continue;
        is_going |= run_is_going(file);

        const struct run_heading heading = run_heading_of(file);
        if (heading.ended > (int64_t)member_number(state, "ended")) {
            json_put_number(state, "ended", heading.ended);
            json_put_number(state, "status", heading.status);
        }
    }
    return is_going;
}

static void describe_draft(const char *name, const char *known_stamp, int64_t deadline, json_t *state)
{
    AUTO_FREE char *path = text_format(WORKSPACE "/%s", name);
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_CLOSE int home = openat(folder, "workspace", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (home < 0 || fstat(home, &status) < 0)
        return;
    /* agentsh touches a draft's home whenever it starts anything there. */
    AUTO_FREE char *stamp = text_format("%jd.%ld", (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    const bool is_running = describe_runs(home, state) || has_sandbox(folder, deadline);

    json_put_text(state, "stamp", stamp);
    json_put_flag(state, "running", is_running);
    if (is_running || !equal(stamp, known_stamp))
        json_put(state, "bytes", size_of(path));
}

/* states [NAME STAMP]...: prints a JSON object of them, without the size of one that still has that stamp. */
int verb_states(char *const words[], struct error *error)
{
    const int64_t deadline = now_ms() + LOGOUT_MS;
    AUTO_JSON json_t *states = must(json_object());

    const int r = own_ids_enter(error);
    if (r < 0)
        return r;
    for (; words[0] && words[1]; words += 2) {
        if (!draft_name_valid(words[0]))
            return fail(error, EINVAL, "\"%s\" names no draft", words[0]);
        describe_draft(words[0], words[1], deadline, json_put(states, words[0], json_object()));
    }
    AUTO_FREE char *line = json_line(states);
    return fputs(line, stdout) < 0;
}
