/* The doctor's checks of one agent's account, policy, volume and processes. */
#include "ctl/accounts/account_checks.h"
#include "ctl/accounts/agents.h"
#include "ctl/accounts/strays.h"
#include "ctl/common/display.h"
#include "ctl/common/host_tools.h"
#include "ctl/doctor/doctor_checks.h"
#include "planner/layout.h"
#include "storage/device.h"
#include "storage/dmcrypt.h"
#include "storage/places.h"

#include <fcntl.h>
#include <pwd.h>

#define STRAYS_SHOWN 5

static void check_user_manager(struct doctor *doctor, const struct account *account)
{
    AUTO_FREE char *unit = text_format("user@%u.service", account->uid);
    CLEANUP(bytes_free) struct bytes state = {0};
    struct error error;

    if (access("/run/systemd/system", F_OK) < 0 ||
        (agent_removed(account->name) && account_is_local(account->name)))
        return;
    if (capture_tool((const char *[]){"systemctl", "is-enabled", unit, NULL}, &state, &error) < 0)
        report_error(doctor, LEVEL_WARNING, &error, "ask again");
    else if (!starts_with(state.data, "masked"))
        report(doctor, LEVEL_FAULT, "a login would start %s outside the sandbox; run systemctl mask --now %s",
               unit, unit);
}

void examine_account(struct doctor *doctor)
{
    static int (*const checks[])(const struct account *, struct error *) = {check_uid_unshared,
                                                                            check_no_sudo_rights, check_home};
    const struct account *account = &doctor->agent->policy.account;
    AUTO_FREE char *crontab = text_format("/var/spool/cron/crontabs/%s", account->name);
    struct error error;

    FOR_EACH (check, checks)
        if ((*check)(account, &error) < 0)
            report_error(doctor, LEVEL_FAULT, &error, "run visudo -c");

    const struct passwd *entry = getpwnam(account->name);
    if (entry && !equal(entry->pw_shell, SHELL_PROGRAM))
        report(doctor, LEVEL_FAULT, "its shell is %s, so its commands aren't logged; %s%s", entry->pw_shell,
               account_is_local(account->name) ? "run usermod --shell " SHELL_PROGRAM " "
                                               : "in the directory service, set " SHELL_PROGRAM
                                                 " as the shell of ",
               account->name);
    check_user_manager(doctor, account);
    report_sound(doctor, "its own uid, the shell agentsh, no sudo rights");

    if (access(crontab, F_OK) == 0)
        report(doctor, LEVEL_WARNING,
               "it has a crontab, but cron can't mail the output from a sandbox; redirect that to a file "
               "in " WORKSPACE);
}

void examine_policy(struct doctor *doctor)
{
    const struct patient *agent = doctor->agent;

    if (agent->policy_error.text[0])
        report_error(doctor, LEVEL_FAULT, &agent->policy_error,
                     "mend the policy, and try it with agentctl check");
    FOR_EACH_IN (finding, agent->policy.findings.items, agent->policy.findings.count)
        report(doctor, finding->concern == CONCERN_DANGER ? LEVEL_FAULT : LEVEL_WARNING, "%s; %s",
               finding->message, finding->cure);
    if (agent->policy.filter && agent->policy.plan.syscalls.nested)
        report(doctor, LEVEL_WARNING,
               "%s: with nested = yes the sandbox goes without Landlock; take it out unless needed",
               plan_origin(&agent->policy.plan, "syscalls", "nested", NULL));
    report_sound(doctor, "sound");
}

static void check_device(struct doctor *doctor, const char *path, const char *module)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        report(doctor, LEVEL_FAULT, "%s: %s; run modprobe %s, or set [scratch] type = tmpfs", path,
               strerror(errno), module);
}

void examine_volume(struct doctor *doctor)
{
    const struct checked_policy *policy = &doctor->agent->policy;
    const char *name = policy->account.name;

    if (!policy->filter)
        return;
    if (!plan_needs_volume(&policy->plan)) {
        report_sound(doctor, "none, by its policy");
        return;
    }

    const bool fuse = device_backend(policy->plan.scratch.backend) == BACKEND_FUSE;
    check_device(doctor, "/dev/loop-control", "loop");
    if (fuse)
        check_device(doctor, "/dev/fuse", "fuse");
    else if (!dmcrypt_available())
        report(doctor, LEVEL_FAULT, "this kernel has no dm-crypt; set [scratch] backend = auto");
    if (policy->plan.scratch.type == SCRATCH_LUKS && !agent_removed(name) &&
        access(image_path(name).text, F_OK) < 0 && access(marker_path(name).text, F_OK) < 0)
        report(doctor, LEVEL_FAULT, "%s is missing; restore it, or run agentctl volume create %s",
               image_path(name).text, name);
    report_sound(doctor, "encrypted, with the back end %s", fuse ? "fuse" : "dm-crypt");
}

void examine_processes(struct doctor *doctor)
{
    CLEANUP(processes_free) struct processes strays = {0};
    struct error error;

    if (strays_of(&doctor->agent->policy.account, &strays, &error) < 0)
        report_error(doctor, LEVEL_FAULT, &error, "ask again");
    for (size_t i = 0; i < strays.count && i < STRAYS_SHOWN; i++) {
        AUTO_FREE char *command = process_status(strays.pids[i], "Name");
        AUTO_FREE char *shown = quoted(command);
        report(doctor, LEVEL_FAULT,
               "process %d (%s), one of %zu, runs outside any sandbox; end it, and have what started it use "
               "PAM, as "
               "runuser does",
               strays.pids[i], shown, strays.count);
    }
    report_sound(doctor, "none outside its sandboxes");
}
