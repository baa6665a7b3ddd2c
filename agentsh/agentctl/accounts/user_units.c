#include "agentctl/accounts/user_units.h"

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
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

/* pam_systemd would start a user manager, which runs as the account outside any sandbox. */
int user_units_restrain(uid_t uid, struct error *error)
{
    AUTO_FREE char *folder = text_format(DROP_INS, uid);
    AUTO_FREE char *file = text_format(DROP_IN, uid);

    if (!tool_installed("systemctl"))
        return 0;
    AUTO_CLOSE int made = open_directory(folder, &(struct ownership){0, 0, 0755}, error);
    if (made < 0)
        return made;
    const int r = replace_file(file, lasting_directory, 0644, error);
    return r < 0 ? r : switch_user_manager("mask", uid, error);
}

int user_units_restore(uid_t uid, struct error *error)
{
    AUTO_FREE char *folder = text_format(DROP_INS, uid);
    AUTO_FREE char *file = text_format(DROP_IN, uid);

    if (!tool_installed("systemctl"))
        return 0;
    const int r = remove_if_present(file, error);
    if (r < 0)
        return r;
    (void)rmdir(folder); /* unless the administrator has settings there too */
    return switch_user_manager("unmask", uid, error);
}
