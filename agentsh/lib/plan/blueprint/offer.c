#include "lib/plan/blueprint/offer.h"

#include "lib/base/cleanup.h"

static bool is_in_the_way(const char *target, const char *path, bool is_directory)
{
    return path_within(path, target) || (!is_directory && path_within(target, path));
}

bool layout_is_taken(const struct layout *layout, const struct policy *policy, const char *path,
                     bool is_directory)
{
    FOR_EACH_IN (grant, policy->filesystem.grants, policy->filesystem.grant_count)
        if (is_in_the_way(grant->target, path, is_directory))
            return true;
    FOR_EACH_IN (step, layout->steps, layout->count)
        if (step->kind != STEP_PRIVATE && step->kind != STEP_DIRECTORY &&
            is_in_the_way(step->target, path, is_directory))
            return true;
    return false;
}

bool grants_leave_free(const struct policy *policy, const char *path)
{
    return !layout_is_taken(&(struct layout){0}, policy, path, false);
}

struct step *layout_offer(struct layout *layout, const struct policy *policy, enum step_kind kind,
                          const char *target, const char *source, unsigned flags)
{
    return layout_is_taken(layout, policy, target, false) ? NULL
                                                          : layout_add(layout, kind, target, source, flags);
}

struct step *layout_file_at(struct layout *layout, const char *path)
{
    FOR_EACH_IN (step, layout->steps, layout->count)
        if (step->kind == STEP_FILE && equal(step->target, path))
            return step;
    return NULL;
}

struct step *layout_settings_file(struct layout *layout, const struct policy *policy, const char *path)
{
    struct step *step = layout_file_at(layout, path);
    if (step)
        return step;

    step = layout_offer(layout, policy, STEP_FILE, path, NULL, 0);
    if (step)
        step->text = text_copy("");
    return step;
}
