/* The keeper's half of `agentctl status`. */
#include "base/deadline.h"
#include "keeper/keeper.h"

#include <sys/mman.h>
#include <sys/statvfs.h>

static void put_volume(json_object *status, const struct volume *volume)
{
    json_object *entry = json_put(status, "volume", json_object_new_object());
    struct statvfs space;

    json_put_text(entry, "backend", volume->ready.backend == BACKEND_FUSE ? "fuse" : "dm-crypt");
    if (fstatvfs(volume->mount, &space) == 0) {
        json_put(entry, "used_bytes",
                 json_object_new_uint64((space.f_blocks - space.f_bfree) * space.f_frsize));
        json_put(entry, "free_bytes", json_object_new_uint64(space.f_bavail * space.f_frsize));
    }
}

void status_send(int socket)
{
    AUTO_JSON json_object *status = must(json_object_new_object());
    struct cgroup_counts counts;
    const struct session *session;
    const struct sandbox *sandbox;

    cgroup_read_usage(&keeper.cgroup, &counts);
    json_put(status, "keeper_pid", json_object_new_int(getpid()));
    json_put(status, "memory_bytes", json_object_new_uint64(counts.memory));
    json_put(status, "processes", json_object_new_uint64(counts.processes));
    json_put(status, "lingering", json_object_new_boolean(keeper.shared && !keeper.shared->logins));
    if (keeper.volume)
        put_volume(status, keeper.volume);

    json_object *inits = json_put(status, "init_pids", json_object_new_array());
    LIST_FOREACH (sandbox, &keeper.sandboxes, link)
        if (sandbox->init.pid)
            json_push(inits, json_object_new_int(sandbox->init.pid));

    AUTO_FREE char *present = setup_present_fingerprint();
    json_object *sessions = json_put(status, "sessions", json_object_new_array());
    LIST_FOREACH (session, &keeper.sessions, link) {
        json_object *entry = json_push(sessions, json_object_new_object());
        json_put_text(entry, "session", session->id);
        json_put_text(entry, "service", session->request.service);
        json_put_text(entry, "user", session->request.remote_user);
        json_put_text(entry, "remote_host", session->request.remote_host);
        json_put(entry, "pid", json_object_new_int(session->pid));
        json_put(entry, "seconds", json_object_new_int64((now_ms() - session->started_ms) / 1000));
        json_put(entry, "outdated",
                 json_object_new_boolean(!present || !equal(present, session->sandbox->setup->fingerprint)));
    }

    /* In a file, as it may be too long for one message. */
    AUTO_FREE char *text = json_line(status);
    AUTO_CLOSE int file = memfd_create("status", MFD_CLOEXEC);
    if (file >= 0 && write_all(file, text, strlen(text)) == 0 && lseek(file, 0, SEEK_SET) == 0)
        message_send(socket, &(struct message){MESSAGE_STATUS, .fds = {file}, 1});
}
