/* The doctor's checks of one agent's account, policy, volume and processes. */
#include "agentctl/accounts/account_checks.h"
#include "agentctl/accounts/agents.h"
#include "agentctl/accounts/strays.h"
#include "agentctl/doctor/doctor_checks.h"
#include "lib/cli/display.h"
#include "lib/host/host_tools.h"
#include "lib/plan/blueprint/layout.h"
#include "lib/volume/device.h"
#include "lib/volume/dmcrypt.h"
#include "lib/volume/places.h"

#include <fcntl.h>
#include <pwd.h>

#define STRAYS_SHOWN 5

static void check_user_manager(struct doctor *doctor, const struct account *account)
{
    AUTO_FREE char *unit = text_format("user@%u.service", account->uid);
    AUTO_FREE char *cure = text_format("run systemctl mask --now %s", unit);
    CLEANUP(bytes_free) struct bytes state = {0};
    struct error error;

    if (access("/run/systemd/system", F_OK) < 0 ||
        (agent_removed(account->name) && account_is_local(account->name)))
        return;
    if (capture_tool((const char *[]){"systemctl", "is-enabled", unit, NULL}, &state, &error) < 0)
        report_error(doctor, LEVEL_WARNING, &error, "ask again");
    else if (!starts_with(state.data, "masked"))
        report(doctor, LEVEL_FAULT, cure, "a login would start %s outside the sandbox", unit);
}

static void check_shell(struct doctor *doctor, const struct account *account)
{
    const char *how = account_is_local(account->name) ? "run usermod --shell " SHELL_PROGRAM
                                                      : "in the directory service, set " SHELL_PROGRAM
                                                        " as the shell of";
    AUTO_FREE char *cure = text_format("%s %s", how, account->name);
    const struct passwd *entry = getpwnam(account->name);

    if (entry && !equal(entry->pw_shell, SHELL_PROGRAM))
        report(doctor, LEVEL_FAULT, cure, "its shell is %s, so its commands aren't logged", entry->pw_shell);
}

void examine_account(struct doctor *doctor)
{

    const struct account *account = &doctor->agent->policy.account;
    AUTO_FREE char *crontab = text_format("/var/spool/cron/crontabs/%s", account->name);
    CLEANUP(findings_free) struct findings faults = {0};
    struct error error;

    check_uid_unshared(account, &faults);
    if (check_no_sudo_rights(account, &faults, &error) < 0)
        findings_add(&faults, CONCERN_DANGER, "run visudo -c", "%s", error.text);
    check_home(account, &faults);
    report_findings(doctor, &faults, NULL);
    check_shell(doctor, account);
    check_user_manager(doctor, account);
    report_sound(doctor, "its own uid, the shell agentsh, no sudo rights");

    if (access(crontab, F_OK) == 0)
        report(doctor, LEVEL_WARNING, "redirect that to a file in " WORKSPACE,
               "it has a crontab, but cron can't mail the output from a sandbox");
}

void examine_policy(struct doctor *doctor)
{
    const struct patient *agent = doctor->agent;

    if (agent->policy_error.text[0])
        report_error(doctor, LEVEL_FAULT, &agent->policy_error,
                     "mend the policy, and try it with agentctl check");
    report_findings(doctor, &agent->policy.findings, NULL);
    if (agent->policy.filter && agent->policy.blueprint.policy.syscalls.inner_sandboxes)
        report(doctor, LEVEL_WARNING, "take it out unless needed",
               "%s: with nested = yes the sandbox goes without Landlock",
               policy_origin(&agent->policy.blueprint.policy, "syscalls", "nested", NULL));
    report_sound(doctor, "sound");
}

static void check_device(struct doctor *doctor, const char *path, const char *module)
{
    AUTO_FREE char *cure = text_format("run modprobe %s, or set [scratch] type = tmpfs", module);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        report(doctor, LEVEL_FAULT, cure, "%s: %s", path, strerror(errno));
}

void examine_volume(struct doctor *doctor)
{
    const struct checked_policy *policy = &doctor->agent->policy;
    const char *name = policy->account.name;

    if (!policy->filter)
        return;
    if (!plan_needs_volume(&policy->blueprint.policy)) {
        report_sound(doctor, "none, by its policy");
        return;
    }

    const bool fuse = device_backend(policy->blueprint.policy.scratch.backend) == BACKEND_FUSE;
    check_device(doctor, "/dev/loop-control", "loop");
    if (fuse)
        check_device(doctor, "/dev/fuse", "fuse");
    else if (!dmcrypt_available())
        report(doctor, LEVEL_FAULT, "set [scratch] backend = auto", "this kernel has no dm-crypt");
    if (policy->blueprint.policy.scratch.type == SCRATCH_LUKS && !agent_removed(name) &&
        access(image_path(name).text, F_OK) < 0 && access(marker_path(name).text, F_OK) < 0) {
        AUTO_FREE char *cure = text_format("restore it, or run agentctl volume create %s", name);
        report(doctor, LEVEL_FAULT, cure, "%s is missing", image_path(name).text);
    }
    report_sound(doctor, "encrypted, with the back end %s", fuse ? "fuse" : "dm-crypt");
}

void examine_processes(struct doctor *doctor)
{
    CLEANUP(processes_free) struct processes strays = {0};
    struct error error;

    if (strays_of(&doctor->agent->policy.account, &doctor->owners, &strays, &error) < 0)
        report_error(doctor, LEVEL_FAULT, &error, "ask again");
    for (size_t i = 0; i < strays.count && i < STRAYS_SHOWN; i++) {
        AUTO_FREE char *command = process_status(strays.pids[i], "Name");
        AUTO_FREE char *shown = quoted(command);
        report(doctor, LEVEL_FAULT, "end it, and have what started it use PAM, as runuser does",
               "process %d (%s), one of %zu, runs outside any sandbox", strays.pids[i], shown, strays.count);
    }
    report_sound(doctor, "none outside its sandboxes");
}
