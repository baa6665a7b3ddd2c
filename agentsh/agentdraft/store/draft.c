#include "agentdraft/store/draft.h"

#include "agentdraft/store/draft_record.h"
#include "lib/base/draft_names.h"
#include "lib/draft/draft_protocol.h"
#include "lib/git/trees.h"
#include "lib/host/host_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>
#include <time.h>

#define RANDOM_DIGITS 6
#define SANDBOX_PART_MAX (DRAFT_PART_MAX - 1 - RANDOM_DIGITS)

bool draft_borrows(const struct draft *draft, const char *path)
{
    FOR_EACH_IN (borrowed, draft->borrows.items, draft->borrows.count)
        if (path_within(path, *borrowed))
            return true;
    return false;
}

void draft_allow_base(struct draft *draft, struct object_id tree)
{
    if (!strings_contain(&draft->bases, tree.hex))
        strings_add(&draft->bases, tree.hex);
}

void draft_free(struct draft *draft)
{
    if (draft->directory)
        close_fd(&draft->lock);
    free(draft->directory);
    repository_free(&draft->store);
    free(draft->project);
    free(draft->agent);
    free(draft->name);
    free(draft->folder);
    strings_free(&draft->includes);
    strings_free(&draft->borrows);
    strings_free(&draft->excludes);
    strings_free(&draft->bases);
    strings_free(&draft->commits);
    strings_free(&draft->starts);
    strings_free(&draft->seen_work);
    FOR_EACH_IN (journal, draft->applies, draft->apply_count)
        journal_free(journal);
    free(draft->applies);
    strings_free(&draft->plain_sent);
    *draft = (struct draft){0};
}

char *draft_file(const struct draft *draft, const char *name)
{
    return text_format("%s/%s", draft->directory, name);
}

char *draft_checkout(const struct draft *draft)
{
    return text_format(CHECKOUTS "/%s", draft->folder);
}

void replace_odd_characters(char *name)
{
    for (char *c = name; *c; c++)
        if (!strchr(NAME_CHARACTERS, *c))
            *c = '_';
}

static char *sandbox_part(const char *name)
{
    char *const part = text_format("%.*s", SANDBOX_PART_MAX, name);

    replace_odd_characters(part);
    if (*part == '.' || *part == '-')
        *part = '_';
    return part;
}

/* The folder's name ends with random digits. */
char *draft_sandbox(const struct draft *draft)
{
    AUTO_FREE char *project = sandbox_part(basename(draft->project));
    AUTO_FREE char *name = sandbox_part(draft->name);
    const size_t length = strlen(draft->folder);

    return text_format("%s/%s-%s", project, name, draft->folder + length - MIN(length, RANDOM_DIGITS));
}

char *draft_arguments_for(const char *agent, const char *name)
{
    return equal(name, DEFAULT_NAME) ? text_copy(agent) : text_format("%s --name %s", agent, name);
}

char *draft_arguments(const struct draft *draft)
{
    return draft_arguments_for(draft->agent, draft->name);
}

int drafts_directory(char **out, struct error *error)
{
    const char *const state = getenv("XDG_STATE_HOME"), *const home = getenv("HOME");

    if (state && *state == '/')
        *out = text_format("%s/agentdraft", state);
    else if (home && *home == '/')
        *out = text_format("%s/.local/state/agentdraft", home);
    else
        return fail(error, ENOENT, "there is nowhere to keep drafts; set HOME or XDG_STATE_HOME");
    return 0;
}

int drafts_list(struct strings *out, struct error *error)
{
    AUTO_FREE char *directory = NULL;
    AUTO_FREE struct dirent **entries = NULL;

    const int r = drafts_directory(&directory, error);
    if (r < 0)
        return r;
    const int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0 && errno != ENOENT)
        return fail_errno(error, "%s", directory);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        if (entry->d_name[0] != '.')
            strings_addf(out, "%s/%s", directory, entry->d_name);
    }
    return 0;
}

int draft_lock_and_read(const char *directory, bool wait, struct draft *out, struct error *error)
{
    *out = (struct draft){text_copy(directory), open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (out->lock < 0)
        return fail_errno(error, "%s", directory);

    const bool busy = flock(out->lock, LOCK_EX | LOCK_NB) < 0;
    if (busy && wait) {
        say("waiting for another agentdraft to finish with this draft");
        if (flock(out->lock, LOCK_EX) < 0)
            return fail_errno(error, "can't lock %s", directory);
    }
    const int r = record_read(out, error);
    return r == 0 && busy && !wait ? fail(error, EBUSY, "another agentdraft is using it") : r;
}

int draft_open_directory(const char *directory, struct draft *out, struct error *error)
{
    return draft_lock_and_read(directory, false, out, error);
}

int draft_write_file(const struct draft *draft, const char *name, const char *text, struct error *error)
{
    AUTO_FREE char *path = draft_file(draft, name);
    AUTO_FREE char *parent = parent_of(path);
    AUTO_BYTES old = {0};

    if (read_file_at(AT_FDCWD, path, strlen(text), &old) == 0 && equal(old.data, text))
        return 0;
    int r = make_directories(parent, error);
    if (r < 0)
        return r;

    AUTO_CLOSE int directory = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    r = directory < 0 ? negative_errno()
                      : replace_file_at(directory, basename(path), text, (struct ownership){-1U, -1U, 0600});
    return r < 0 ? fail_with(error, r, "can't write %s", path) : 0;
}

static int make_store(const struct draft *draft, const struct project *project, struct error *error)
{
    const int r = remove_recursively(draft->store.git_directory, false, error);
    return r < 0 ? r : store_create(&draft->store, project->object_format, "", error);
}

int draft_prepare_store(struct draft *draft, const struct project *project, struct error *error)
{
    static const char *const left_by_a_kill[] = {"store/index.lock", "scratch-index.lock",
                                                 "store/refs/heads/yours.lock",
                                                 "store/refs/heads/draft.lock"};
    AUTO_FREE char *alternates =
        project_has_git(project) ? text_format("%s/objects\n", project->common_directory) : text_copy("");

    draft->store = (struct repository){draft_file(draft, "store"), text_copy(project_top(project)), true,
                                       draft_file(draft, "scratch-index")};
    FOR_EACH (name, left_by_a_kill)
        unlinkat(draft->lock, *name, 0);

    const int r = *draft->base.hex ? 0 : make_store(draft, project, error);
    return r < 0 ? r : draft_write_file(draft, "store/objects/info/alternates", alternates, error);
}

int draft_save(const struct draft *draft, struct error *error)
{
    AUTO_FREE char *text = record_text(draft);
    return draft_write_file(draft, RECORD_FILE, text, error);
}

int draft_require_settled(const struct draft *draft, struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    const struct journal *const journal = journal_unsettled(draft);

    if (!journal)
        return 0;
    if (journal->state == JOURNAL_APPLYING)
        return fail(error, EBUSY,
                    "the last apply was cut short; finish it with agentdraft apply %s, or add --undo to take "
                    "it back",
                    arguments);
    return fail(error, EBUSY, "the last undo was cut short; finish it with agentdraft apply %s --undo",
                arguments);
}

int draft_delete(const struct draft *draft, struct error *error)
{
    /* First, so that no record outlives a part of its store. */
    unlinkat(draft->lock, RECORD_FILE, 0);
    return remove_recursively(draft->directory, false, error);
}
