/* agentctl doctor: runs the checks, and prints what they find. */
#include "agentctl/accounts/agents.h"
#include "agentctl/check/check.h"
#include "agentctl/common/subcommands.h"
#include "agentctl/doctor/doctor_checks.h"
#include "lib/cli/cli.h"
#include "lib/cli/display.h"

#include <pwd.h>

static const struct check {
    const char *name;
    void (*examine)(struct doctor *doctor);
} machine_checks[] = {
    {"kernel", examine_kernel},       {"files", examine_files},
    {"group", examine_group},         {"pam", examine_pam},
    {"sshd", examine_sshd},           {"sudo", examine_sudo},
    {"leftovers", examine_leftovers}, {"units", examine_units},
    {"slurm", examine_slurm},         {"disk", examine_disk},
    {"system", examine_system},
};

static const struct check agent_checks[] = {
    {"account", examine_account},     {"name", examine_name},       {"policy", examine_policy},
    {"volume", examine_volume},       {"network", examine_network}, {"ssh", examine_agent_ssh},
    {"processes", examine_processes}, {"login", examine_login},
};

static void run_checks(struct doctor *doctor, const struct check checks[], size_t count)
{
    FOR_EACH_IN (check, checks, count) {
        doctor->check = check->name;
        doctor->troubled = false;
        check->examine(doctor);
    }
}

static int load_agents(struct doctor *doctor, const char *only, struct error *error)
{
    int r = agent_group_members(&doctor->members, error);
    if (r == 0)
        r = agent_names(&doctor->names, error);
    /* Its shell may come from a directory service. */
    if (only && !strings_contain(&doctor->names, only))
        strings_add(&doctor->names, only);

    FOR_EACH_IN (name, doctor->names.items, doctor->names.count) {
        const struct passwd *entry = getpwnam(*name);
        if (!entry || entry->pw_uid == 0 || !account_name_valid(*name))
            continue; /* examine_group() reports these */
        struct patient *agent = APPEND(doctor->agents, doctor->agent_count);
        if (policy_check(*name, NULL, &agent->policy, &agent->policy_error) == 0)
            agent->policy_error.text[0] = '\0';
        if (!agent->policy.account.name)
            return fail(error, ESRCH, "%s", agent->policy_error.text);
    }
    return r;
}

static void doctor_free(struct doctor *doctor)
{
    FOR_EACH_IN (agent, doctor->agents, doctor->agent_count)
        checked_policy_free(&agent->policy);
    free(doctor->agents);
    strings_free(&doctor->members);
    strings_free(&doctor->names);
    process_owners_free(&doctor->owners);
    json_decref(doctor->findings);
}

static void print_summary(const struct doctor *doctor)
{
    const size_t faults = doctor->counts[LEVEL_FAULT], warnings = doctor->counts[LEVEL_WARNING];
    AUTO_JSON json_t *summary = must(json_object());

    json_put(summary, "faults", json_unsigned(faults));
    json_put(summary, "warnings", json_unsigned(warnings));
    json_put(summary, "findings", json_incref(doctor->findings));
    if (doctor->json)
        print_json(summary);
    else
        printf("\n%zu fault%s, %zu warning%s.\n", faults, faults == 1 ? "" : "s", warnings,
               warnings == 1 ? "" : "s");
}

int command_doctor(int argc, char **argv)
{
    CLEANUP(doctor_free) struct doctor doctor = {.findings = must(json_array())};
    const char *name = NULL;
    struct error error;

    if (!parse_arguments(argc, argv, (struct cli_option[]){{"--json", &doctor.json}, {0}},
                         (struct cli_operand[]){{"NAME", &name, true}, {0}}))
        return EXIT_USAGE;
    int r = require_root(&error);
    if (r == 0 && name)
        r = require_agent(name, &error);
    if (r == 0)
        r = load_agents(&doctor, name, &error);
    if (r < 0)
        return exit_status(r, &error);
    if (name && !getpwnam(name))
        return exit_status(
            fail(&error, ESRCH, "%s is in the group " AGENT_GROUP ", but has no account", name), &error);

    run_checks(&doctor, machine_checks, ARRAY_SIZE(machine_checks));
    FOR_EACH_IN (agent, doctor.agents, doctor.agent_count) {
        doctor.agent = agent;
        if (!name || equal(name, agent->policy.account.name))
            run_checks(&doctor, agent_checks, ARRAY_SIZE(agent_checks));
    }
    print_summary(&doctor);
    return doctor.counts[LEVEL_FAULT] ? EXIT_FAILURE : EXIT_SUCCESS;
}
