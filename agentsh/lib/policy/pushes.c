#include "lib/policy/pushes.h"

#include "lib/base/cleanup.h"

#include <fnmatch.h>

#define BLANKS " \t"
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./+~@"
#define WORD_MAX 128
#define EXAMPLE "/alice/shop " USUAL_REFS

/* Below the repository. Where LFS's objects go, the server says: see issued_tokens.h. */
static const struct {
    const char *method, *ending;
} needed_requests[] = {
    {"GET", "/info/refs"},
    {"POST", "/git-upload-pack"},
    {"POST", PUSH_PATH},
    {"POST", "/info/lfs/objects/batch"},
    {"GET", "/info/lfs/locks"},
    {"POST", "/info/lfs/locks"},
    {"POST", "/info/lfs/locks/verify"},
    {"POST", "/info/lfs/locks/*/unlock"},
};

bool request_is_push(const char *method, const struct strings *readings)
{
    FOR_EACH_IN (path, readings->items, readings->count)
        if (equal(method, "POST") && strcasestr(*path, PUSH_PATH))
            return true;
    return false;
}

static bool cut_ending(char *text, const char *ending)
{
    const size_t length = strlen(text);

    if (length < strlen(ending) || !equal(text + length - strlen(ending), ending))
        return false;
    text[length - strlen(ending)] = '\0';
    return true;
}

bool push_word_is_plain(const char *word)
{
    return *word && strlen(word) <= WORD_MAX && !word[strspn(word, WORD_CHARACTERS)];
}

static bool is_repository(const char *path)
{
    return path[0] == '/' && push_word_is_plain(path) && !strstr(path, "//") &&
           !name_matches("*/ */. */.. */./* */../* *.git", path);
}

char *repository_before(const char *path, const char *ending)
{
    AUTO_FREE char *repository = text_copy(path);

    if (!cut_ending(repository, ending))
        return NULL;
    cut_ending(repository, ".git");
    return is_repository(repository) ? TAKE_POINTER(repository) : NULL;
}

char *push_line_repository(const char *line)
{
    return must(strndup(line, strcspn(line, " ")));
}

bool push_lines_need(const struct service *service, const char *method, const char *path)
{
    FOR_EACH_IN (line, service->push.items, service->push.count) {
        const size_t length = strcspn(*line, " ");
        if (strncmp(path, *line, length) != 0 || strpbrk(path, "%;"))
            continue;

        const char *ending = path + length;
        if (starts_with(ending, ".git"))
            ending += strlen(".git");
        FOR_EACH (request, needed_requests)
            if (equal(request->method, method) && fnmatch(request->ending, ending, FNM_PATHNAME) == 0)
                return true;
    }
    return false;
}

void push_refs_of(const struct service *service, const char *repository, struct strings *out)
{
    FOR_EACH_IN (line, service->push.items, service->push.count) {
        AUTO_FREE char *words = text_copy(*line);
        char *rest = words;
        if (!equal(strsep(&rest, " "), repository))
            continue;
        while (rest)
            strings_add(out, strsep(&rest, " "));
    }
}

bool service_may_push(const struct service *service, const char *repository, const char *ref)
{
    CLEANUP(strings_free) struct strings patterns = {0};

    push_refs_of(service, repository, &patterns);
    FOR_EACH_IN (pattern, patterns.items, patterns.count)
        if (fnmatch(*pattern, ref, 0) == 0)
            return true;
    return false;
}

bool service_takes_push_option(const struct service *service, const char *option)
{
    AUTO_FREE char *name = must(strndup(option, strcspn(option, "=")));

    FOR_EACH_IN (pattern, service->push_option.items, service->push_option.count)
        if (fnmatch(*pattern, strchr(*pattern, '=') ? option : name, 0) == 0)
            return true;
    return false;
}

bool is_ref_name(const char *name)
{
    static const char *const forbidden[] = {"..", "//", "/.", ".lock/", "@{"};

    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        if (*c <= ' ' || *c == 0x7f || strchr("~^:?*[\\", *c))
            return false;
    FOR_EACH (part, forbidden)
        if (strstr(name, *part))
            return false;
    return starts_with(name, "refs/") && !strchr("/.", name[strlen(name) - 1]) &&
           fnmatch("*.lock", name, 0) != 0;
}

static int check_repository(char *path, struct error *error)
{
    if (strchr(path, ':'))
        return fail(error, EINVAL, "the host goes in url, and only the path here, as in " EXAMPLE);
    if (path[0] != '/')
        return fail(error, EINVAL, "\"%s\" must be a repository's path, as in " EXAMPLE, path);
    cut_ending(path, "/");
    cut_ending(path, ".git");
    if (!is_repository(path))
        return fail(error, EINVAL,
                    "\"%s\" must name one repository, without a wildcard, in up to %d letters, digits and "
                    "_ - . / + ~ @",
                    path, WORD_MAX);
    return 0;
}

/* In any letter case. Without that prefix, all of the text. */
static const char *after_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static int check_refs(const char *pattern, struct error *error)
{
    AUTO_FREE char *example = text_copy(pattern);

    for (char *star = example; (star = strchr(star, '*'));)
        *star = 'x';
    if (pattern[0] == '/')
        return fail(error, EINVAL, "give %s a push line of its own", pattern);
    if (!starts_with(pattern, "refs/"))
        return fail(error, EINVAL, "\"%s\" is not a full ref; for a branch, write refs/heads/%s", pattern,
                    after_prefix(after_prefix(pattern, "refs/"), "heads/"));
    if (pattern[strlen(pattern) - 1] == '/')
        return fail(error, EINVAL, "no ref ends with a slash; for those below it, write %s*", pattern);
    if (!is_ref_name(example) || strpbrk(pattern, "{}()|$\"'"))
        return fail(error, EINVAL, "no ref fits \"%s\"; the only wildcard is *", pattern);
    return 0;
}

int check_push(char *value, struct error *error)
{
    CLEANUP(strings_free) struct strings words = {0};
    AUTO_FREE char *copy = text_copy(value);

    for (char *rest = copy, *word; (word = strsep(&rest, BLANKS ","));) {
        if (!*word)
            continue;
        const int r = words.count ? check_refs(word, error) : check_repository(word, error);
        if (r < 0)
            return r;
        strings_add(&words, word);
    }
    if (words.count < 2)
        return fail(error, EINVAL, "expected a repository and then its refs, as in " EXAMPLE);

    AUTO_FREE char *plain = strings_join(&words, " ");
    memcpy(value, plain, strlen(plain) + 1);
    return 0;
}

int check_push_option(char *value, struct error *error)
{
    if (value[0] == '-' || value[strspn(value, WORD_CHARACTERS "*=")])
        return fail(error, EINVAL, "\"%s\" is neither NAME nor NAME=VALUE, as in merge_request.target=main",
                    value);
    return 0;
}
