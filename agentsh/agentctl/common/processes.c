#include "agentctl/common/processes.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/text.h"

#include <fcntl.h>
#include <glob.h>

#define STATUS_MAX 1048576

static void add_owner(struct process_owners *owners, pid_t pid, const char *status)
{
    char *field = strstr(status, "\nUid:");

    /* A process whose first thread has ended looks like a zombie while the others run. */
    if (!field || (strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n")))
        return;
    field += strlen("\nUid:");

    struct process_owner *owner = APPEND(owners->items, owners->count);
    owner->pid = pid;
    FOR_EACH (uid, owner->uids)
        *uid = (uid_t)strtoul(field, &field, 10);
}

int process_owners_read(struct process_owners *out, struct error *error)
{
    CLEANUP(globfree) glob_t found = {0};

    if (glob("/proc/[1-9]*/status", GLOB_NOSORT, NULL, &found) != 0)
        return fail(error, ENOENT, "can't list the processes; mount /proc");
    FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc) {
        CLEANUP(bytes_free) struct bytes status = {0};
        const int r = read_file_at(AT_FDCWD, *path, STATUS_MAX, &status);
        if (r < 0 && r != -ENOENT && r != -ESRCH) {
            process_owners_free(out);
            return fail_with(error, r, "%s", *path);
        }
        if (r == 0)
            add_owner(out, (pid_t)strtol(*path + strlen("/proc/"), NULL, 10), status.data);
    }
    return 0;
}

static bool runs_as(const struct process_owner *owner, uid_t uid)
{
    FOR_EACH (own, owner->uids)
        if (*own == uid)
            return true;
    return false;
}

void process_owners_pick(const struct process_owners *owners, uid_t uid, struct processes *out)
{
    *out = (struct processes){0};
    FOR_EACH_IN (owner, owners->items, owners->count)
        if (runs_as(owner, uid))
            *APPEND(out->pids, out->count) = owner->pid;
}

void process_owners_free(struct process_owners *owners)
{
    free(owners->items);
    *owners = (struct process_owners){0};
}

int processes_of(uid_t uid, struct processes *out, struct error *error)
{
    CLEANUP(process_owners_free) struct process_owners owners = {0};

    const int r = process_owners_read(&owners, error);
    process_owners_pick(&owners, uid, out);
    return r;
}

void processes_free(struct processes *processes)
{
    free(processes->pids);
    *processes = (struct processes){0};
}

char *process_status(pid_t pid, const char *field)
{
    CLEANUP(bytes_free) struct bytes status = {0};
    AUTO_FREE char *path = text_format("/proc/%d/status", pid);
    AUTO_FREE char *label = text_format("%s%s:\t", equal(field, "Name") ? "" : "\n", field);

    const char *found =
        read_file_at(AT_FDCWD, path, STATUS_MAX, &status) < 0 ? NULL : strstr(status.data, label);
    const char *value = found ? found + strlen(label) : "";
    return must(strndup(value, strcspn(value, "\n")));
}

char *process_command(pid_t pid)
{
    AUTO_FREE char *path = text_format("/proc/%d/cmdline", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char words[4096];
    ssize_t length = fd < 0 ? 0 : read(fd, words, sizeof(words));

    while (length > 0 && !words[length - 1])
        length--;
    for (ssize_t i = 0; i < length; i++)
        if (!words[i])
            words[i] = ' ';
    return length > 0 ? must(strndup(words, (size_t)length)) : text_copy("");
}
