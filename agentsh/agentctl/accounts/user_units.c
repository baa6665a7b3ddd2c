#include "agentctl/accounts/user_units.h"

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/cli/cli.h"
#include "lib/host/host_files.h"
#include "lib/host/host_tools.h"
#include "lib/volume/places.h"

#define DROP_INS "/etc/systemd/system/user-runtime-dir@%u.service.d"
#define DROP_IN DROP_INS "/agentsh.conf"

static const char lasting_directory[] =
    "# Written by agentctl add. With no user manager to keep it, each login would wait for this unit.\n"
    "[Unit]\n"
    "StopWhenUnneeded=no\n";

/* This also has systemd read its units again. */
static int switch_user_manager(const char *verb, uid_t uid, struct error *error)
{
    AUTO_FREE char *unit = text_format("user@%u.service", uid);
    return RUN_TOOL(error, "systemctl", verb, unit);
}

static int keep_runtime_directory(uid_t uid, struct error *error)
{
    AUTO_FREE char *folder = text_format(DROP_INS, uid);
    AUTO_FREE char *file = text_format(DROP_IN, uid);

    AUTO_CLOSE int made = open_directory(folder, &(struct ownership){0, 0, 0755}, error);
    return made < 0 ? made : replace_file(file, lasting_directory, 0644, error);
}

/* pam_systemd would start a user manager, which runs as the account outside any sandbox. */
int user_units_restrain(uid_t uid, struct error *error)
{
    if (!tool_installed("systemctl"))
        return 0;
    if (keep_runtime_directory(uid, error) < 0)
        complain("warning: logins by su and ssh will be slower: %s", error->text);
    return switch_user_manager("mask", uid, error);
}

int user_units_restore(uid_t uid, struct error *error)
{
    AUTO_FREE char *folder = text_format(DROP_INS, uid);
    AUTO_FREE char *file = text_format(DROP_IN, uid);

    if (!tool_installed("systemctl"))
        return 0;
    if (remove_if_present(file, error) < 0)
        complain("warning: %s", error->text);
    (void)rmdir(folder); /* unless the administrator has settings there too */
    return switch_user_manager("unmask", uid, error);
}
