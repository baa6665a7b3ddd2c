#include "agentdraft/store/draft_opening.h"

#include "agentdraft/common/choices.h"
#include "agentdraft/store/draft_record.h"
#include "agentdraft/store/siblings.h"
#include "lib/base/draft_names.h"
#include "lib/host/host_files.h"

#include <inttypes.h>
#include <sys/random.h>
#include <time.h>

#define NAME_LENGTH_MAX 64

static int directory_for(const char *project, const char *agent, const char *name, char **out,
                         struct error *error)
{
    AUTO_FREE char *drafts = NULL;

    if (!*name || name[strspn(name, NAME_CHARACTERS)] || strlen(name) > NAME_LENGTH_MAX)
        return fail(error, EINVAL, "\"%s\" can't name a draft; use up to %d letters, digits and _ - .", name,
                    NAME_LENGTH_MAX);
    const int r = drafts_directory(&drafts, error);
    if (r < 0)
        return r;
    *out = text_format("%s/%016" PRIx64, drafts,
                       digest_add(digest_add(digest_add(DIGEST_START, project), agent), name));
    return 0;
}

static int open_existing(const char *project, const char *agent, const char *name, bool wait,
                         struct draft *out, struct error *error)
{
    AUTO_FREE char *directory = NULL;

    int r = directory_for(project, agent, name, &directory, error);
    if (r < 0)
        return r;
    r = draft_lock_and_read(directory, wait, out, error);
    if (r == -ENOENT && blame_missing_dashes(agent, error) == 0)
        return siblings_suggest(project, agent, name, error);
    return r;
}

int draft_open_by_path(const char *project, const char *agent, const char *name, struct draft *out,
                       struct error *error)
{
    return open_existing(project, agent, name, true, out, error);
}

/* Nothing marks the top of a plain folder but the draft that was made there. */
static int widen_to_draft(struct project *project, const char *agent, const char *name, struct error *error)
{
    AUTO_FREE char *path = text_copy(project_top(project));

    while (!equal(path, "/")) {
        AUTO_FREE char *directory = NULL;
        const int r = directory_for(path, agent, name, &directory, error);
        if (r < 0)
            return r;

        AUTO_FREE char *record = text_format("%s/" RECORD_FILE, directory);
        if (access(record, F_OK) == 0)
            return project_widen(project, path, error);
        AUTO_FREE char *below = path;
        path = parent_of(below);
    }
    return 0;
}

static bool holds_real_path(const char *top, const char *path)
{
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    return path && path_within(real ?: path, top);
}

static char *new_folder_name(const char *top, const char *name)
{
    uint32_t random = (uint32_t)getpid();

    /* Others may lend the same agent a project of the same name. */
    TEMP_FAILURE_RETRY(getrandom(&random, sizeof(random), 0));
    char *const folder = text_format("%.*s-%s%s%06" PRIx32, NAME_LENGTH_MAX, basename(top),
                                     equal(name, DEFAULT_NAME) ? "" : name,
                                     equal(name, DEFAULT_NAME) ? "" : "-", random & 0xffffff);
    replace_odd_characters(folder);
    return folder;
}

static int open_or_begin(const char *top, const char *agent, const char *name, struct draft *out,
                         struct error *error)
{
    AUTO_FREE char *directory = NULL;

    int r = directory_for(top, agent, name, &directory, error);
    if (r < 0)
        return r;
    if (holds_real_path(top, getenv("HOME")) || holds_real_path(top, directory))
        return fail(error, EPERM,
                    "the project would be %s, which holds your home or your drafts; run this in a project's "
                    "own folder, after git init if it lies within another repository",
                    top);
    r = make_directories(directory, error);
    if (r < 0)
        return r;
    r = draft_lock_and_read(directory, true, out, error);
    if (r != -ENOENT || out->lock < 0)
        return r;

    out->project = text_copy(top);
    out->agent = text_copy(agent);
    out->name = text_copy(name);
    out->folder = new_folder_name(top, name);
    out->created = time(NULL);
    return 0;
}

int draft_open(const char *agent, const char *name, enum draft_access access, struct project *project,
               struct draft *out, struct error *error)
{
    name = name ?: DEFAULT_NAME;
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return fail_errno(error, "can't tell the working directory");

    int r = project_find(here, project, error);
    if (r < 0)
        return r;
    if (!project_has_git(project))
        r = widen_to_draft(project, agent, name, error);
    if (r < 0)
        return r;

    if (access == DRAFT_GLANCE) {
        r = open_existing(project_top(project), agent, name, false, out, error);
        return r == -EBUSY ? 0 : r;
    }
    if (access == DRAFT_OR_NEW)
        r = open_or_begin(project_top(project), agent, name, out, error);
    else
        r = draft_open_by_path(project_top(project), agent, name, out, error);
    if (r < 0)
        return r;
    return draft_prepare_store(out, project, error);
}
