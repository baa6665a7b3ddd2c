#include "lib/network/key_runner.h"

#include "lib/base/account.h"
#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/words.h"

static int require_roots_program(const char *command, struct error *error)
{
    CLEANUP(strings_free) struct strings words = {0};

    const int r = words_split(command, &words, error);
    if (r < 0)
        return r;
    if (!words.count || words.items[0][0] != '/')
        return fail(error, EINVAL, "it must begin with a program's absolute path");

    AUTO_CLOSE int program = open_trusted(words.items[0], ROOT_WRITES, error);
    return program < 0 ? program : 0;
}

int key_runner_find(const char *command, const char *user, const struct passwd **out, struct error *error)
{
    CLEANUP(strings_free) struct strings agents = {0};

    int r = require_roots_program(command, error);
    if (r < 0)
        return r;

    r = agent_names(&agents, error);
    if (r < 0)
        return r;

    *out = getpwnam(user);
    if (!*out)
        return fail(error, ESRCH, "there is no user %s", user);
    /* It would run outside every sandbox, or beside every account's gateway. */
    if (strings_contain(&agents, (*out)->pw_name) || has_agent_shell(*out) ||
        equal((*out)->pw_name, HELPER_ACCOUNT))
        return fail(error, EPERM, "its user can't be an agent or " HELPER_ACCOUNT ", as %s is", user);
    return 0;
}
