#include "agentctl/network/owner.h"

#include "lib/base/cleanup.h"
#include "lib/base/paths.h"
#include "lib/host/host_tools.h"
#include "lib/plan/dangers/budget_dangers.h"
#include "lib/policy/asking.h"

#include <grp.h>
#include <pwd.h>

#define UNCUT_MAX 2048 /* sudo may have left words out of a longer SUDO_COMMAND */

/* It only asks first, as sudo reports a refused command to the administrator. */
void owner_use_sudo(int argc, char **argv)
{
    CLEANUP(strings_free) struct strings words = {0};
    struct error ignored; /* the command then says that it needs root */

    if (geteuid() == 0)
        return;
    AUTO_FREE char *sudo = find_tool("sudo");
    strings_add(&words, "sudo");
    strings_add(&words, "-nl");
    strings_add(&words, CTL_PROGRAM);
    FOR_EACH_IN (word, argv, argc)
        strings_add(&words, *word);
    if (!sudo || run_tool((const char *const *)words.items, &ignored) < 0)
        return;
    words.items[1][strlen("-n")] = '\0';
    execv(sudo, words.items);
}

const char *invoker_name(void)
{
    const char *name = getenv("SUDO_USER");
    return name ? name : "root";
}

/* The rule may be her group's, and in any file, so sudo is asked. */
static int invoker_has_owners_rule(const char *command, const char *account, struct error *error)
{
    AUTO_FREE char *rule = text_format(CTL_PROGRAM " %s %s *", command, account);
    CLEANUP(bytes_free) struct bytes listing = {0};
    CLEANUP(strings_free) struct strings words = {0};

    const int status =
        capture_tool((const char *const[]){"sudo", "-l", "-U", invoker_name(), NULL}, &listing, error);
    if (status < 0)
        return status;
    if (status > 0)
        return fail(error, EIO, "sudo doesn't list the rules of %s", invoker_name());

    /* sudo folds long lines. */
    for (char *rest = listing.data, *word; (word = strsep(&rest, " \t\n"));)
        if (*word)
            strings_add(&words, word);
    AUTO_FREE char *unfolded = strings_join(&words, " ");
    return strstr(unfolded, rule) != NULL;
}

/*
 * sudo sets both variables, whatever its caller says. The owner's rule fits only a line that has the account
 * straight after the command, so whoever may also put "--" between them has another rule.
 */
int invoker_standing(const char *command, const char *account, struct error *error)
{
    AUTO_FREE char *as_in_rule = text_format(" %s %s ", command, account);
    CLEANUP(bytes_free) struct bytes said = {0};
    const char *line = getenv("SUDO_COMMAND");

    if (!line || (!strstr(line, as_in_rule) && strlen(line) < UNCUT_MAX))
        return STANDING_ROOT;
    const int status = capture_tool((const char *const[]){"sudo", "-l", "-U", invoker_name(), (CTL_PROGRAM),
                                                          command, "--", account, NULL},
                                    &said, error);
    if (status < 0)
        return status;
    if (status > 0)
        return STANDING_OWNER;

    const int r = invoker_has_owners_rule(command, account, error);
    if (r < 0)
        return r;
    return r ? STANDING_BOTH : STANDING_ROOT;
}

int invoker_repeat_as_administrator(const char *command, const char *account, const char *rule,
                                    const char *period, struct error *error)
{
    CLEANUP(strings_free) struct strings words = {0};
    AUTO_FREE char *sudo = find_tool("sudo");
    const struct passwd *invoker = getpwnam(invoker_name());

    if (!sudo || !invoker)
        return fail(error, ENOENT, "can't run sudo as %s", invoker_name());
    const uid_t uid = invoker->pw_uid;
    const gid_t gid = invoker->pw_gid;

    strings_add(&words, "sudo");
    strings_add(&words, CTL_PROGRAM);
    strings_add(&words, command);
    if (period) {
        strings_add(&words, "--for");
        strings_add(&words, period);
    }
    strings_add(&words, "--");
    strings_add(&words, account);
    strings_add(&words, rule);

    if (initgroups(invoker_name(), gid) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        return fail_errno(error, "can't become %s", invoker_name());
    execv(sudo, words.items);
    return fail_errno(error, "can't run %s", sudo);
}

int owner_check_rule(const char *account, const struct access *access, const struct network_rule *rule,
                     struct error *error)
{
    AUTO_FREE char *text = network_rule_text(rule);

    if (!access_is_within_ask(access, rule))
        return fail(error, EPERM, "%s is not within %s's [network] ask, so only root can change that", text,
                    account);
    if (rule_names_provider(rule))
        return fail(
            error, EPERM,
            "%s takes in a model's provider, where no budget could count, so only root can change that",
            text);
    return 0;
}
