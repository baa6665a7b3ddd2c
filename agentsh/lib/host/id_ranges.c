#include "lib/host/id_ranges.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/host/host_files.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>

#define FILE_MAX (64 << 20)
#define BLOCK_COUNT ((ID_RANGES_END - ID_RANGES_START) / ID_RANGE_SIZE)

static const char *const subordinate_files[] = {"/etc/subuid", "/etc/subgid"};

struct survey {
    uint32_t own;
    const char *taken_in[BLOCK_COUNT]; /* the file in which another has an id of that block */
    struct bytes ours;
};

static void survey_free(struct survey *survey)
{
    bytes_free(&survey->ours);
}

/* As shadow's tools read it: 0x and 0 give the base, and a range may run past the last id. */
static bool take_number(const char **text, uint64_t *out)
{
    char *end = NULL;

    *out = strtoull(*text, &end, 0);
    if (*out > UINT32_MAX)
        *out = UINT32_MAX;
    const bool is_valid = end != *text;
    *text = end;
    return is_valid;
}

bool id_range_parse(const char *line, struct id_range *out)
{
    line += strspn(line, "\xef\xbb\xbf \t");
    const size_t length = strcspn(line, ":");
    if (!length || !line[length] || length >= sizeof(out->owner) || *line == '#')
        return false;
    snprintf(out->owner, sizeof(out->owner), "%.*s", (int)length, line);

    const char *rest = line + length + 1;
    if (!take_number(&rest, &out->first) || *rest != ':')
        return false;
    rest++;
    return take_number(&rest, &out->count) && !rest[strspn(rest, " \t\r")];
}

static void note_taken(struct survey *survey, uint64_t first, uint64_t count, const char *file)
{
    for (uint64_t id = first > ID_RANGES_START ? first : ID_RANGES_START;
         id < first + count && id < ID_RANGES_END; id += ID_RANGE_SIZE - id % ID_RANGE_SIZE)
        survey->taken_in[(id - ID_RANGES_START) / ID_RANGE_SIZE] = file;
}

static int survey_ours(const char *account, struct survey *survey, struct error *error)
{
    const int r = read_trusted(ID_RANGES_FILE, ROOT_WRITES, FILE_MAX, &survey->ours, error);
    if (r < 0)
        return r == -ENOENT ? 0 : r;

    AUTO_FREE char *copy = text_copy(survey->ours.data);
    unsigned number = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        struct id_range range;
        number++;
        if (strchr("#", line[strspn(line, "\xef\xbb\xbf \t\r")]))
            continue;
        if (!id_range_parse(line, &range) || !is_container_id((uint32_t)range.first) ||
            range.first % ID_RANGE_SIZE || range.count != ID_RANGE_SIZE)
            return fail(error, EINVAL,
                        ID_RANGES_FILE
                        ":%u: expected NAME:FIRST:%u, where FIRST is a multiple of that from %u to %u",
                        number, ID_RANGE_SIZE, ID_RANGES_START, ID_RANGES_END - ID_RANGE_SIZE);
        if (equal(range.owner, account) && !survey->own)
            survey->own = (uint32_t)range.first;
        else
            note_taken(survey, range.first, range.count, ID_RANGES_FILE);
    }
    return 0;
}

static int survey_subordinates(const char *path, struct survey *survey, struct error *error)
{
    CLEANUP(bytes_free) struct bytes text = {0};
    struct id_range range;

    const int r = read_file_at(AT_FDCWD, path, FILE_MAX, &text);
    if (r < 0)
        return r == -ENOENT ? 0 : fail_with(error, r, "%s", path);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        if (id_range_parse(line, &range))
            note_taken(survey, range.first, range.count, path);
    return 0;
}

static int survey_accounts(struct survey *survey, struct error *error)
{
    AUTO_FCLOSE FILE *users = fopen("/etc/passwd", "re");
    AUTO_FCLOSE FILE *groups = fopen("/etc/group", "re");

    if (!users || !groups)
        return fail_errno(error, "can't read /etc/passwd and /etc/group");
    for (const struct passwd *user; (user = fgetpwent(users));) {
        note_taken(survey, user->pw_uid, 1, "/etc/passwd");
        note_taken(survey, user->pw_gid, 1, "/etc/passwd");
    }
    for (const struct group *group; (group = fgetgrent(groups));)
        note_taken(survey, group->gr_gid, 1, "/etc/group");
    return 0;
}

static int survey_others(struct survey *survey, struct error *error)
{
    FOR_EACH (path, subordinate_files) {
        const int r = survey_subordinates(*path, survey, error);
        if (r < 0)
            return r;
    }
    return survey_accounts(survey, error);
}

int id_range_of(const char *account, uint32_t *first, struct error *error)
{
    CLEANUP(survey_free) struct survey survey = {0};

    *first = 0;
    int r = survey_ours(account, &survey, error);
    if (r < 0 || !survey.own)
        return r;
    r = survey_others(&survey, error);
    if (r < 0)
        return r;

    const char *rival = survey.taken_in[(survey.own - ID_RANGES_START) / ID_RANGE_SIZE];
    if (rival)
        return fail(error, EEXIST,
                    "the ids %u to %u are for %s's containers, but %s gives some to another; change that",
                    survey.own, survey.own + ID_RANGE_SIZE - 1, account, rival);
    *first = survey.own;
    return 0;
}

int id_range_grant(const char *account, struct error *error)
{
    CLEANUP(survey_free) struct survey survey = {0};

    int r = survey_ours(account, &survey, error);
    if (r < 0 || survey.own)
        return r;
    r = survey_others(&survey, error);
    if (r < 0)
        return r;

    const char *before = survey.ours.size ? survey.ours.data : "";
    const bool ends_line = !*before || before[strlen(before) - 1] == '\n';
    for (uint32_t block = 0; block < BLOCK_COUNT; block++) {
        if (survey.taken_in[block])
            continue;
        AUTO_FREE char *text = text_format("%s%s%s:%u:%u\n", before, ends_line ? "" : "\n", account,
                                           ID_RANGES_START + block * ID_RANGE_SIZE, ID_RANGE_SIZE);
        return replace_file(ID_RANGES_FILE, text, 0644, error);
    }
    return fail(
        error, ENOSPC,
        "no range of ids is free for %s's containers; delete the lines of purged agents from " ID_RANGES_FILE,
        account);
}

void id_ranges_list_consulted(struct strings *paths)
{
    strings_add(paths, ID_RANGES_FILE);
    FOR_EACH (path, subordinate_files)
        strings_add(paths, *path);
}
