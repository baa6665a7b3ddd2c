#include "agentctl/check/check_renewals.h"

#include "lib/base/cleanup.h"
#include "lib/network/key_files.h"
#include "lib/network/key_runner.h"
#include "lib/network/renewed_keys.h"

static void check_last_renewal(struct checked_policy *checked, const struct service *service,
                               const char *origin, const char *cure)
{
    AUTO_FREE char *path = renewed_key_path(service, checked->account.name);
    CLEANUP(bytes_free) struct bytes text = {0};
    CLEANUP(renewed_key_free) struct renewed_key last = {0};
    struct error ignored; /* there has been none */

    if (key_file_read(path, &text, &ignored) == 0)
        renewed_key_parse(&text, &last);
    if (last.serial && !last.key.data)
        findings_add(&checked->findings, CONCERN_WARNING, cure,
                     "%s: [service %s] got no key the last time: %s", origin, service->name,
                     last.failure.text);
}

static void check_runner(struct checked_policy *checked, const struct service *service)
{
    const char *origin = service_origin(&checked->blueprint.policy, service, "command", NULL);
    AUTO_FREE char *cure = text_format("to see why, run: sudo -H -u %s %s", service->user, service->command);
    const struct passwd *runner = NULL;
    struct error error;

    if (key_runner_find(service->command, service->user, &runner, &error) < 0)
        findings_add(&checked->findings, CONCERN_WARNING, "correct its command or its user",
                     "%s: [service %s] can't run its command: %s", origin, service->name, error.text);
    else
        check_last_renewal(checked, service, origin, cure);
}

void check_renewal(struct checked_policy *checked, const struct service *service)
{
    AUTO_FREE char *cure =
        text_format("see that this host reaches %s, or log in again and run agentctl secret set %s %s",
                    service->oauth ? service->oauth : "", checked->account.name, service->name);

    if (service->command)
        check_runner(checked, service);
    else
        check_last_renewal(checked, service, service->origin, cure);
}
