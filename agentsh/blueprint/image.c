#include "blueprint/image.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/system_paths.h"

#include <glob.h>
#include <limits.h>

int image_check(const struct plan *plan, struct error *error)
{
    const char *root = plan->filesystem.root;
    struct stat status;

    if (!root)
        return 0;
    AUTO_FREE char *programs = text_format("%s/bin", root);
    AUTO_CLOSE int top = walk_trusted(root, error);
    int r = top < 0 ? top : 0;
    if (r == 0 && lstat(programs, &status) < 0)
        r = fail(error, ENOENT, "%s has no bin; name the directory into which an image was unpacked", root);
    return r < 0 ? fail(error, -r, "%s: root: %s", plan_origin(plan, "filesystem", "root", NULL), error->text)
                 : 0;
}

/* An image's links mean something only inside, so none is followed here. */
static void lend_path(const char *source, const char *target, unsigned flags, const char *origin,
                      struct layout *layout)
{
    AUTO_FREE char *real = realpath(source, NULL);
    char link[PATH_MAX] = "";

    if (readlink(source, link, sizeof(link) - 1) > 0)
        layout_add(layout, STEP_SYMLINK, target, link, 0)->origin = origin;
    else if (real && equal(real, source))
        layout_add(layout, STEP_BIND, target, source, flags | (path_is_system(target) ? ONLY_ROOTS : 0))
            ->origin = origin;
}

char *image_top(const struct plan *plan)
{
    return realpath(plan->filesystem.root, NULL) ?: text_copy(plan->filesystem.root);
}

void image_lend(const struct plan *plan, const char *pattern, unsigned flags, struct layout *layout)
{
    AUTO_FREE char *root = image_top(plan);
    AUTO_FREE char *whole = text_format("%s%s", root, pattern);
    CLEANUP(globfree) glob_t found = {0};

    if (glob(whole, 0, NULL, &found) == 0)
        FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc)
            if (!layout_covers(layout, *path + strlen(root)))
                lend_path(*path, *path + strlen(root), flags, plan_origin(plan, "filesystem", "root", NULL),
                          layout);
}

void image_add_own_programs(struct layout *layout)
{
    AUTO_FREE char *top = must(strndup(PREFIX, 1 + strcspn(&PREFIX[1], "/")));
    AUTO_FREE char *own = text_format(PORTABLE_DIR "%s", top);
    /* Init builds the root at RUN_DIR, so the lower layer is the mount that was checked. */
    const struct step step =
        layout_covers(layout, top)
            ? (struct step){STEP_FILESYSTEM, text_copy(top), text_copy("overlay"),
                            text_format("lowerdir=%s:" RUN_DIR "%s", own, top), MAY_EXECUTE}
            : (struct step){STEP_BIND, text_copy(top), text_copy(own), .flags = MAY_EXECUTE};

    *APPEND(layout->steps, layout->count) = step;
}
