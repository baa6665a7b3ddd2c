#include "root/volume/verbs.h"

#include "lib/base/account.h"
#include "lib/base/cleanup.h"
#include "lib/base/helper.h"
#include "lib/base/message.h"
#include "lib/volume/luks.h"
#include "lib/volume/sectors.h"
#include "lib/volume/volume.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static int receive_spec(struct volume_spec *spec, struct error *error)
{
    struct message request = {.body = spec, .size = sizeof(*spec)};

    TEMP_FAILURE_RETRY(poll(&(struct pollfd){HELPER_CHANNEL, POLLIN}, 1, -1));
    const int r = message_receive(HELPER_CHANNEL, &request, 0);
    if (r < 0)
        return fail_with(error, r, "no request from the keeper, which alone runs this program");
    if (request.type != MESSAGE_VOLUME_OPEN || request.size != sizeof(*spec) ||
        spec->account[sizeof(spec->account) - 1] || spec->key_command[sizeof(spec->key_command) - 1] ||
        !account_name_valid(spec->account) || (spec->type != SCRATCH_LUKS && spec->type != SCRATCH_EPHEMERAL))
        return fail(error, EBADMSG, "the keeper's request for a volume is malformed");
    return 0;
}

int verb_open(void)
{
    struct volume_spec spec;
    struct open_volume volume;
    struct error error;

    (void)prctl(PR_SET_NAME, "volume"); /* the keeper runs us by an fd, whose number would be our name */
    /* The keeper may still be waiting for its plan, or for a login. */
    luks_warm_up();
    sectors_warm_up();

    int r = receive_spec(&spec, &error);
    if (r < 0)
        return helper_refuse(r, &error);

    r = volume_open(&spec, STDIN_FILENO, &volume, &error);
    if (r < 0) {
        helper_refuse(r, &error);
        /* A long check of the filesystem goes on. While we stay, the keeper can end it. */
        while (wait(NULL) > 0)
            continue;
        return EXIT_FAILURE;
    }

    struct volume_facts facts = {volume.ready, volume.image};
    const struct message answer = {
        .type = MESSAGE_VOLUME_READY,
        .body = &facts,
        .size = sizeof(facts),
        .fds = {volume.mount, volume.server},
        .fd_count = volume.server < 0 ? 1 : 2,
    };
    if (message_send(HELPER_CHANNEL, &answer) < 0)
        return EXIT_FAILURE;
    _exit(EXIT_SUCCESS); /* the libraries' tidying up would take the processor from the login */
}

int verb_check_key(const char *account)
{
    struct error error;

    (void)prctl(PR_SET_NAME, "volume");
    const int r = volume_check_client_key(account, STDIN_FILENO, &error);
    return r < 0 ? helper_refuse(r, &error) : EXIT_SUCCESS;
}
