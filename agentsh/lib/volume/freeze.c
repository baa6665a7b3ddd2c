#include "lib/volume/freeze.h"

#include "lib/base/files.h"
#include "lib/base/mounts.h"
#include "lib/host/id_ranges.h"
#include "lib/volume/places.h"
#include "lib/volume/splicers.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

/* <linux/fs.h> has these, but clashes with <sys/mount.h> before glibc 2.37. */
#ifndef FIFREEZE
#define FIFREEZE _IOWR('X', 119, int)
#define FITHAW _IOWR('X', 120, int)
#endif

#define NOTE_MAX 64

/* Device names are used again, so the note also has the number that the kernel gave this use of it. */
static char *note_for(const char *device)
{
    AUTO_FREE char *attribute = text_format("/sys/block/%s/diskseq", device);
    CLEANUP(bytes_free) struct bytes number = {0};

    const int r = read_file_at(AT_FDCWD, attribute, NOTE_MAX, &number);
    return text_format("%s %s", device, r < 0 ? "" : number.data);
}

/* A frozen filesystem outlasts its last mount, and mounting its device leads back to it. */
static int thaw_device(const char *device)
{
    AUTO_FREE char *mounted = text_format("/sys/fs/ext4/%s", device);
    AUTO_FREE char *source = text_format("source=/dev/%s", device);

    if (access(mounted, F_OK) < 0)
        return 0;
    AUTO_CLOSE int mount = mount_new("ext4", source, 0);
    if (mount < 0)
        return mount;
    AUTO_CLOSE int root = openat(mount, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0 || (ioctl(root, FITHAW, 0) < 0 && errno != EINVAL))
        return negative_errno();
    return 0;
}

/* The caller has the note's lock, so whoever wrote anything in it is dead. */
static int thaw_abandoned(int note)
{
    char text[NOTE_MAX] = "";

    if (pread(note, text, sizeof(text) - 1, 0) <= 0)
        return 0;
    AUTO_FREE char *device = text_format("%.*s", (int)strcspn(text, " "), text);
    AUTO_FREE char *present = note_for(device);
    if (equal(text, present)) {
        const int r = thaw_device(device);
        if (r < 0)
            return r;
    }
    if (ftruncate(note, 0) < 0)
        return negative_errno();
    return 0;
}

void freeze_sweep(const char *account, bool waits)
{
    AUTO_CLOSE int note = open(freeze_note_path(account).text, O_RDWR | O_CLOEXEC);

    if (note >= 0 && flock(note, waits ? LOCK_EX : LOCK_EX | LOCK_NB) == 0)
        thaw_abandoned(note); /* after a failure the note stays, for the next sweep */
}

static pid_t prod_writers(const char *account, uid_t uid)
{
    struct splicers who = {uid};
    struct error ignored; /* a fault in the ranges refuses logins, and is no reason to refuse a snapshot */

    id_range_of(account, &who.first_container_id, &ignored);
    return splicers_prod(&who);
}

int freeze_begin(struct freeze *freeze, struct error *error)
{
    const struct path path = freeze_note_path(freeze->account);
    AUTO_FREE char *text = note_for(freeze->device);
    struct stat root;

    if (fstat(freeze->root, &root) < 0)
        return fail_errno(error, "can't open %s's filesystem", freeze->account);
    AUTO_CLOSE int note = lock_run_file(path, LOCK_EX, error);
    if (note < 0)
        return note;
    int r = thaw_abandoned(note);
    if (r < 0)
        return fail_with(error, r, "can't end the earlier pause that %s notes", path.text);
    r = write_all(note, text, strlen(text));
    if (r < 0)
        return fail_with(error, r, "can't note the pause in %s", path.text);

    CLEANUP(splicers_leave_alone) const pid_t prodder = prod_writers(freeze->account, root.st_uid);
    if (prodder < 0 || ioctl(freeze->root, FIFREEZE, 0) < 0) {
        r = negative_errno();
        TEMP_FAILURE_RETRY(ftruncate(note, 0)); /* or a sweep would end another's freeze */
        return fail_with(error, r, "can't pause %s's volume", freeze->account);
    }
    freeze->note = take_fd(&note);
    return 0;
}

int freeze_end(struct freeze *freeze, struct error *error)
{
    AUTO_CLOSE int note = take_fd(&freeze->note);

    if (note >= 0 && (ioctl(freeze->root, FITHAW, 0) < 0 || ftruncate(note, 0) < 0))
        return fail_errno(error, "%s's volume didn't stay paused", freeze->account);
    return 0;
}
