#include "blueprint/programs.h"

#include "base/cleanup.h"
#include "base/commands.h"
#include "policy/grants.h"

#include <fcntl.h>
#include <glob.h>

#define OPT "/opt/"

static char *top_in_opt(const char *path)
{
    return path && starts_with(path, OPT)
               ? must(strndup(path, strlen(OPT) + strcspn(path + strlen(OPT), "/")))
               : NULL;
}

char *program_find_in_opt(const char *name)
{
    AUTO_FREE char *pattern = text_format(OPT "*/bin/%s", name);
    CLEANUP(globfree) glob_t found = {0};
    struct stat status;

    AUTO_FREE char *usual = command_locate(AT_FDCWD, name, &status);
    AUTO_FREE char *real = usual ? realpath(usual, NULL) : NULL;
    if (usual)
        return top_in_opt(real);
    return glob(pattern, 0, NULL, &found) == 0 ? top_in_opt(found.gl_pathv[0]) : NULL;
}

static bool is_granted(const struct plan *plan, const char *path)
{
    FOR_EACH_IN (grant, plan->filesystem.grants, plan->filesystem.grant_count)
        if (path_within(path, grant->target))
            return true;
    return false;
}

int programs_lend(struct plan *plan, struct error *error)
{
    if (plan->filesystem.root)
        return 0;
    FOR_EACH_IN (name, plan->filesystem.program.items, plan->filesystem.program.count) {
        AUTO_FREE char *top = program_find_in_opt(*name);
        if (!top || strchr(top, ':'))
            continue;
        const int r =
            is_granted(plan, top)
                ? 0
                : grant_add(GRANT_READ, top, plan_origin(plan, "filesystem", "program", *name), plan, error);
        if (r < 0)
            return r;
        AUTO_FREE char *programs = text_format("%s/bin", top);
        if (!strings_contain(&plan->environment.path, programs))
            strings_add(&plan->environment.path, programs);
    }
    return grants_arrange(plan, error);
}

void programs_list_consulted(const struct plan *plan, struct strings *paths)
{
    CLEANUP(globfree) glob_t tops = {0};

    if (!plan->filesystem.program.count)
        return;
    /* A pattern is the name of no file, and so stands for its directory. */
    strings_add(paths, OPT "*");
    strings_add(paths, "/usr/local/bin/*");
    strings_add(paths, "/usr/bin/*");
    if (glob(OPT "*", GLOB_ONLYDIR, NULL, &tops) == 0)
        FOR_EACH_IN (top, tops.gl_pathv, tops.gl_pathc)
            strings_addf(paths, "%s/bin/*", *top);
}
