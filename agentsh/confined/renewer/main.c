/*
 * The keeper runs `renewer SERVICE SERIAL` when a gateway has no use for the renewal with that serial. fd 4
 * is the plan. As root it only opens its files and makes the command's process. It leaves the new key, or why
 * there is none, where the key reader finds it: see lib/network/renewed_keys.h.
 */
#include "confined/renewer/command_run.h"
#include "confined/renewer/refresh.h"
#include "lib/base/cleanup.h"
#include "lib/base/helper.h"
#include "lib/confine/confinement.h"
#include "lib/network/aws_credentials.h"
#include "lib/network/renewed_keys.h"
#include "lib/plan/sealed/sealed.h"
#include "lib/policy/key_sources.h"
#include "lib/policy/services.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/random.h>

#define PLAN_FD 4

struct source {
    int result; /* of opening it. A failure is stored as that of a renewal is */
    struct error failure;
    struct key_command command;
    struct refresh refresh;
};

static const struct sealed_key *find_key(const struct sealed_plan *plan, const char *name)
{
    FOR_EACH_SEALED (const struct sealed_key, key, plan, plan->keys)
        if ((key->command || key->login) && equal(sealed_text(plan, key->name), name))
            return key;
    return NULL;
}

static int open_source(const struct sealed_plan *plan, const struct sealed_key *key, struct source *out)
{
    if (key->login)
        return refresh_prepare(plan, sealed_text(plan, key->login), &out->refresh, &out->failure);

    /* Such a plan still reaches running gateways, and the danger may lie in this very command. */
    if (plan->danger)
        return fail(&out->failure, EPERM, "its command isn't run while the policy refuses logins");
    return key_command_prepare(sealed_text(plan, key->command), sealed_text(plan, key->user), &out->command,
                               &out->failure);
}

static int confine_renewer(const struct sealed_key *key, struct error *error)
{
    const struct confinement for_command = {
        .outlives_parent = true,
        .calls = (const char *const[]){"flock", "ftruncate", "poll", "ppoll", "wait4", "getrandom", "sendmsg",
                                       NULL},
        .narrow_calls = MAY_MAP_MEMORY,
    };
    /* It looks up a name, and a module of NSS may use any file or call. */
    const struct confinement for_login = {.outlives_parent = true,
                                          .may_open_anything = true,
                                          .refused_calls = (const char *const[]){"execve", "execveat", NULL}};

    return confine(key->login ? &for_login : &for_command, error);
}

static int take_aws_credentials(struct bytes *key, time_t *expiry, struct error *error)
{
    CLEANUP(aws_credentials_free) struct aws_credentials credentials = {0};

    const int r = aws_credentials_parse(key->data, &credentials, error);
    if (r < 0)
        return r;
    if (credentials.expiry && credentials.expiry <= time(NULL))
        return fail(error, EKEYEXPIRED, "those credentials have expired");

    bytes_free(key);
    *key = aws_credentials_text(&credentials);
    *expiry = credentials.expiry;
    return 0;
}

static int ask_command(const struct service *service, const struct key_command *command,
                       struct renewed_key *next)
{
    time_t expiry = 0;

    int r = key_command_run(command, &next->key, &next->failure);
    if (r < 0)
        return r;

    if (service->sigv4)
        r = take_aws_credentials(&next->key, &expiry, &next->failure);
    else
        r = service_key_clean(&next->key, &next->failure);
    if (r < 0)
        return fail(&next->failure, -r, "its command printed no key: %s", next->failure.text);

    next->until = renewed_key_end(service, expiry, time(NULL));
    return 0;
}

static int fetch(const struct policy *policy, const char *name, const struct source *source,
                 const struct renewed_key *last, struct renewed_key *next)
{
    const struct service *service = policy_service(policy, name);

    if (source->result < 0)
        return fail(&next->failure, -source->result, "%s", source->failure.text);
    if (service->command)
        return ask_command(service, &source->command, next);
    return refresh_run(&source->refresh, policy, service, last->key.data, next);
}

/* Emptied first, so that a reader meets the whole of one record, or what it can't parse. */
static int publish(int file, struct renewed_key *next, struct error *error)
{
    CLEANUP(bytes_free) struct bytes text = renewed_key_text(next);

    if (text.size > SERVICE_KEY_MAX) {
        bytes_free(&next->key);
        bytes_free(&text);
        error_set(&next->failure, 0, "the new key is too long");
        text = renewed_key_text(next);
    }
    if (ftruncate(file, 0) < 0 || pwrite(file, text.data, text.size, 0) != (ssize_t)text.size)
        return fail_errno(error, "can't store the key in " RUN_DIR);
    return 0;
}

static int renew(const struct policy *policy, const char *name, const struct source *source, int file,
                 uint64_t useless, struct error *error)
{
    CLEANUP(bytes_free) struct bytes text = {0};
    CLEANUP(renewed_key_free) struct renewed_key last = {0};
    CLEANUP(renewed_key_free) struct renewed_key next = {0};

    /* Another service may have the same source, and an earlier keeper's renewer may still be at work. */
    if (flock(file, LOCK_EX) < 0)
        return fail_errno(error, "can't lock the key's file");
    if (read_fd(file, SERVICE_KEY_MAX, &text) == 0)
        renewed_key_parse(&text, &last);
    if ((last.serial && last.serial != useless) || !renewed_key_may_be_replaced(&last, time(NULL)))
        return 0;

    if (getrandom(&next.serial, sizeof(next.serial), 0) < 0)
        return fail_errno(error, "getrandom");
    next.serial = next.serial >> 2 | 1;
    next.strained_until = renewed_key_strain(&last, time(NULL));
    if (fetch(policy, name, source, &last, &next) < 0)
        bytes_free(&next.key);
    return publish(file, &next, error);
}

static int run(const char *name, uint64_t useless, struct error *error)
{
    CLEANUP(policy_free) struct policy policy = {0};
    const struct sealed_plan *plan = NULL;
    static struct source source;

    int r = sealed_map(PLAN_FD, &plan, error);
    if (r < 0)
        return r;

    const struct sealed_key *key = find_key(plan, name);
    if (!key)
        return fail(error, ENOENT, "no such service has a key that renews");

    /* Before the login, which agentctl replaces before it deletes this. So no old login's token is left here.
     */
    AUTO_CLOSE int file = open(sealed_text(plan, key->path), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(error, "%s", sealed_text(plan, key->path));

    source.result = open_source(plan, key, &source);
    r = confine_renewer(key, error);
    if (r < 0)
        return r;

    r = policy_restore(sealed_text(plan, plan->rules), &policy, error);
    if (r < 0)
        return r;
    return renew(&policy, name, &source, file, useless, error);
}

/* Not SIG_IGN, which the command would inherit. */
static void on_broken_pipe(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc != 3) {
        fputs("renewer: only the keeper starts this program\n", stderr);
        return 2;
    }
    (void)prctl(PR_SET_NAME, "agentsh-renewer");
    signal(SIGPIPE, on_broken_pipe);
    alarm(RENEWAL_SECONDS); /* it may outlive the keeper, and so the keeper's deadline */

    const int r = run(argv[1], strtoull(argv[2], NULL, 10), &error);
    return r < 0 ? helper_refuse(r, &error) : EXIT_SUCCESS;
}
