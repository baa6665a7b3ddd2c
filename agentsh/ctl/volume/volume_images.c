/* Whole images. Each change is made to a draft copy, which then takes its name in one step. */
#include "base/account.h"
#include "base/deadline.h"
#include "base/files.h"
#include "ctl/common/cli.h"
#include "ctl/volume/volume_actions.h"
#include "ctl/volume/volume_keys.h"
#include "policy/values.h"
#include "storage/filesystem.h"
#include "storage/volume.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>

#define COPY_STEP (8L << 20)
#define PROGRESS_EVERY_MS 1000

struct progress {
    off_t done, total;
    int64_t shown_at;
};

static void show_progress(struct progress *progress, bool last)
{
    if (!last && now_ms() < progress->shown_at + PROGRESS_EVERY_MS)
        return;
    progress->shown_at = now_ms();
    fprintf(stderr, "Copied %jd of %jd MiB%c", (intmax_t)(progress->done >> 20),
            (intmax_t)((last ? progress->done : MAX(progress->total, progress->done)) >> 20),
            !last && isatty(STDERR_FILENO) ? '\r' : '\n');
    fflush(stderr);
}

static int copy_extents(int from, int to, struct progress *progress)
{
    off_t at = 0;

    while ((at = lseek(from, at, SEEK_DATA)) >= 0) {
        const off_t end = lseek(from, at, SEEK_HOLE);
        if (end < 0 || lseek(to, at, SEEK_SET) < 0)
            return negative_errno();
        while (at < end) {
            const ssize_t count = sendfile(to, from, &at, (size_t)MIN(end - at, COPY_STEP));

            if (count <= 0)
                return count == 0 ? -EIO : negative_errno();
            progress->done += count;
            show_progress(progress, false);
        }
    }
    if (errno != ENXIO)
        return negative_errno();
    show_progress(progress, true);
    return 0;
}

/* Keeps the holes, and shares the rest where the host's filesystem can. */
static int copy_image(int from, const char *name, const struct image *draft, struct error *error)
{
    struct stat status;

    if (fstat(from, &status) < 0)
        return fail_errno(error, "%s", name);
    if (ioctl(draft->fd, FICLONE, from) == 0)
        return 0;

    int r = image_resize(draft, (uint64_t)status.st_size, error);
    if (r < 0)
        return r;
    r = copy_extents(from, draft->fd,
                     &(struct progress){.total = status.st_blocks * 512, .shown_at = now_ms()});
    if (r == 0 && fsync(draft->fd) < 0)
        r = negative_errno();
    return r < 0 ? fail_with(error, r, "can't copy %s, so nothing was changed", name) : 0;
}

static int copy_to_draft(const struct image *image, struct image *draft, struct error *error)
{
    const int r = image_open_draft(image->account, draft, error);
    return r < 0 ? r : copy_image(image->fd, image->path.text, draft, error);
}

/* The old keyslots would otherwise stay in the disk's free space, out of reach of destroy. */
static int replace_image(const struct image *old, struct image *draft, struct error *error)
{
    struct stat status;

    const int r = image_publish(draft, image_path(draft->account), old->fd >= 0, error);
    if (r < 0 || old->fd < 0 || fstat(old->fd, &status) < 0 || status.st_nlink > 0)
        return r;
    return luks_wipe(old, error);
}

int volume_check(const struct volume_request *request, struct error *error)
{
    AUTO_WIPE struct key key = {0}, volume_key = {0};
    AUTO_IMAGE struct image image = NO_IMAGE;
    AUTO_LUKS struct luks luks = {0};
    AUTO_DEVICE struct device device = NO_DEVICE;

    int r = volume_read_key(request->key_file, "Key or passphrase: ", &key, error);
    if (r < 0)
        return r;

    r = volume_unlock(&request->spec, &key, &image, &luks, &volume_key, error);
    if (r < 0)
        return r;

    key_wipe(&key);

    r = device_open(&luks, &volume_key, request->spec.backend, &device, error);
    if (r < 0)
        return r;

    r = filesystem_check(&device, &request->spec, request->repair, error);
    if (r < 0)
        return r;

    printf("%s's filesystem is sound.\n", request->spec.account);
    return 0;
}

static int grow_draft(const struct volume_spec *spec, const struct image *draft, uint64_t size,
                      struct key *volume_key, struct error *error)
{
    AUTO_LUKS struct luks luks = {0};
    AUTO_DEVICE struct device device = NO_DEVICE;

    int r = luks_load(draft, &luks, error);
    if (r < 0)
        return r;
    const uint64_t old_size = luks.size;
    luks.size = size - luks.offset;

    r = image_resize(draft, size, error);
    if (r < 0)
        return r;

    r = device_open(&luks, volume_key, spec->backend, &device, error);
    if (r < 0)
        return r;

    device.size = old_size; /* the new one would hide that an image had been truncated */
    r = filesystem_check(&device, spec, false, error);
    return r < 0 ? r : filesystem_grow(&device, error);
}

/* On a copy, because an interrupted resize2fs can leave a filesystem beyond repair. */
int volume_grow(const struct volume_request *request, struct error *error)
{
    AUTO_WIPE struct key key = {0}, volume_key = {0};
    AUTO_IMAGE struct image image = NO_IMAGE, draft = NO_IMAGE;
    AUTO_LUKS struct luks luks = {0};
    uint64_t size = 0;

    int r = parse_size(request->operand, &size, error);
    if (r < 0)
        return r;

    r = volume_read_key(request->key_file, "Key or passphrase: ", &key, error);
    if (r < 0)
        return r;

    r = volume_unlock(&request->spec, &key, &image, &luks, &volume_key, error);
    if (r < 0)
        return r;

    key_wipe(&key);

    size -= size % 4096;
    AUTO_FREE char *old_size = format_size(luks.offset + luks.size);
    if (size <= luks.offset + luks.size)
        return fail(error, EINVAL, "%s is %s already, and can only grow", image.path.text, old_size);

    r = copy_to_draft(&image, &draft, error);
    if (r < 0)
        return r;

    r = grow_draft(&request->spec, &draft, size, &volume_key, error);
    if (r < 0)
        return r;

    r = replace_image(&image, &draft, error);
    if (r < 0)
        return r;

    printf("Grew %s from %s to %s.\n", image.path.text, old_size, request->operand);
    return 0;
}

static int find_snapshot(const char *account, const char *name, struct error *error)
{
    CLEANUP(strings_free) struct strings names = {0};

    const int r = snapshot_names(account, &names, error);
    if (r < 0 || (name && strings_contain(&names, name)))
        return r;
    if (names.count == 0)
        return fail(error, ENOENT, "%s has no snapshots", account);
    AUTO_FREE char *list = strings_join(&names, ", ");
    return fail(error, ENOENT, "name one of %s's snapshots: %s", account, list);
}

static int delete_snapshot(const char *account, const char *name, struct error *error)
{
    int r = find_snapshot(account, name, error);
    if (r < 0)
        return r;

    r = volume_remove_snapshot(account, name, error);
    if (r == 0)
        printf("Deleted %s.\n", snapshot_path(account, name).text);
    return r;
}

/* `prefix`, then the time. */
static char *dated_name(const char *prefix)
{
    char now[32] = "";
    struct tm utc;

    if (gmtime_r(&(time_t){time(NULL)}, &utc))
        strftime(now, sizeof(now), "%Y%m%dT%H%M%SZ", &utc);
    return text_format("%s%s", prefix, now);
}

static int publish_snapshot(struct image *image, const char *name, struct error *error)
{
    if (make_directory(snapshots_path(image->account).text, 0700) < 0)
        return fail_errno(error, "can't make %s", snapshots_path(image->account).text);
    return image_publish(image, snapshot_path(image->account, name), false, error);
}

int volume_snapshot(const struct volume_request *request, struct error *error)
{
    const char *const account = request->spec.account;
    AUTO_IMAGE struct image image = NO_IMAGE, draft = NO_IMAGE;
    AUTO_FREE char *now = dated_name("");

    if (request->delete)
        return delete_snapshot(account, request->operand, error);
    const char *name = request->operand ? request->operand : now;
    if (!account_name_valid(name))
        return fail(error, EINVAL, "\"%s\" can't name a snapshot; use up to %d letters, digits, - and _",
                    name, ACCOUNT_NAME_MAX);

    const struct path path = snapshot_path(account, name);
    if (access(path.text, F_OK) == 0)
        return fail(error, EEXIST, "%s exists; pick another name, or pass --delete first", path.text);
    int r = image_open(account, ADMIN_WAITS, &image, error);
    if (r < 0)
        return r;

    r = copy_to_draft(&image, &draft, error);
    if (r < 0)
        return r;

    r = publish_snapshot(&draft, name, error);
    if (r == 0)
        printf("Saved snapshot %s as %s.\n", name, path.text);
    return r;
}

/* Proves that a login will be able to mount it. Gives it a keyslot for `login_key`, unless that is NULL. */
static int admit_draft(const struct volume_spec *spec, const struct image *image, const struct key *key,
                       const struct key *login_key, struct error *error)
{
    AUTO_WIPE struct key volume_key = {0};
    AUTO_LUKS struct luks luks = {0};
    AUTO_DEVICE struct device device = NO_DEVICE;

    int r = luks_load(image, &luks, error);
    if (r < 0)
        return r;

    r = luks_unlock(&luks, key, SLOT_ANY, &volume_key, error);
    if (r < 0)
        return r;

    if (login_key) {
        r = luks_add_slot(&luks, &volume_key, login_key, SLOT_LOGIN, error);
        if (r < 0)
            return r;
    }

    r = device_open(&luks, &volume_key, spec->backend, &device, error);
    if (r < 0)
        return r;

    return filesystem_check(&device, spec, false, error);
}

/* Killed in between, this leaves the image missing, which another rollback mends. */
static int replace_keeping_image(struct image *old, struct image *draft, struct error *error)
{
    AUTO_FREE char *name = dated_name("replaced-");

    const int r = publish_snapshot(old, name, error);
    if (r < 0)
        return r;
    printf("Kept the replaced volume as snapshot %s.\n", name);
    return image_publish(draft, image_path(draft->account), false, error);
}

/* The volume is erased only for a draft that is proven sound. */
static int restore_draft(const struct volume_spec *spec, struct key *key, struct image *image,
                         struct image *draft, struct error *error)
{
    int r = key->size ? 0 : key_fetch(spec, key, error);
    if (r == 0)
        r = admit_draft(spec, draft, key, NULL, error);
    if (r == 0)
        return replace_image(image, draft, error);

    /* With its key, or after a repair, it may still be the best copy that there is. */
    if (r != -ENOKEY && r != -EUCLEAN && r != -EMEDIUMTYPE)
        return fail(error, -r, "the snapshot can't be used, so the volume is unchanged: %s", error->text);
    complain("the snapshot isn't proven sound: %s", error->text);
    return replace_keeping_image(image, draft, error);
}

int volume_rollback(const struct volume_request *request, struct error *error)
{
    const char *const account = request->spec.account, *const name = request->operand;
    AUTO_IMAGE struct image image = NO_IMAGE, snapshot = NO_IMAGE, draft = NO_IMAGE;
    AUTO_LUKS struct luks luks = {0};
    AUTO_WIPE struct key key = {0};

    int r = find_snapshot(account, name, error);
    if (r < 0)
        return r;

    r = confirm(request->yes, account, "discard all that was written since the snapshot", error);
    if (r < 0)
        return r;

    r = volume_read_key(request->key_file, "Key or passphrase: ", &key, error);
    if (r < 0)
        return r;

    /* This is also the cure for an image that is missing or damaged. */
    r = image_open(account, ADMIN_WAITS, &image, error);
    if (r < 0 && r != -ENOENT)
        return r;

    r = image_open_path(account, snapshot_path(account, name), &snapshot, error);
    if (r < 0)
        return r;

    r = luks_load(&snapshot, &luks, error);
    if (r < 0)
        return r;

    r = copy_to_draft(&snapshot, &draft, error);
    if (r < 0)
        return r;

    r = image.fd < 0 ? replace_image(&image, &draft, error)
                     : restore_draft(&request->spec, &key, &image, &draft, error);
    if (r == 0)
        printf("Rolled %s's volume back to %s.\n", account, name);
    return r;
}

static int copy_foreign(const char *path, const struct image *draft, struct error *error)
{
    struct stat status;

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(error, "can't read %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, EINVAL, "%s is not a regular file", path);
    const int r = image_lock(fd, draft->account, path, ADMIN_WAITS, error);
    return r < 0 ? r : copy_image(fd, path, draft, error);
}

static int choose_login_key(const struct volume_request *request, struct key *out, struct error *error)
{
    if ((request->spec.key == KEY_CLIENT) != (request->new_key_file != NULL))
        return fail(error, EINVAL,
                    "--new-key FILE, the key for logins, goes with key = client and only with it");
    if (request->spec.key != KEY_CLIENT)
        return volume_first_key(&request->spec, out, error);
    const int r = volume_read_key(request->new_key_file, "New key: ", out, error);
    return r < 0 ? r : key_check_length(out, "the new key", error);
}

int volume_adopt(const struct volume_request *request, struct error *error)
{
    const struct volume_spec *spec = &request->spec;
    AUTO_WIPE struct key key = {0}, login_key = {0};
    AUTO_IMAGE struct image draft = NO_IMAGE;

    int r = volume_begin(spec->account, &draft, error);
    if (r < 0)
        return r;

    r = volume_read_key(request->key_file ? request->key_file : "-", "The image's passphrase: ", &key, error);
    if (r < 0)
        return r;

    const int generated = choose_login_key(request, &login_key, error);
    if (generated < 0)
        return generated;

    r = copy_foreign(request->operand, &draft, error);
    if (r < 0)
        return r;

    /* Errors should name the file that the administrator knows. */
    struct image copy = {.fd = draft.fd, .account = spec->account};
    snprintf(copy.path.text, sizeof(copy.path.text), "%s", request->operand);

    r = admit_draft(spec, &copy, &key, &login_key, error);
    if (r < 0)
        return r;

    r = volume_finish(&draft, generated ? &login_key : NULL, error);
    if (r < 0)
        return r;

    r = volume_remember(spec->account, error);
    if (r < 0)
        return r;

    printf("Adopted a copy of %s as %s.\n", request->operand, draft.path.text);
    return 0;
}
