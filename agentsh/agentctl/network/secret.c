/* agentctl secret: the keys of an account's services. */
#include "agentctl/accounts/agents.h"
#include "agentctl/check/check_services.h"
#include "agentctl/common/pasted_key.h"
#include "agentctl/common/stored_logins.h"
#include "agentctl/common/subcommands.h"
#include "lib/base/account.h"
#include "lib/cli/cli.h"
#include "lib/cli/display.h"
#include "lib/host/host_files.h"
#include "lib/network/renewed_keys.h"
#include "lib/plan/blueprint/gateway_plan.h"
#include "lib/plan/blueprint/load.h"
#include "lib/policy/key_sources.h"
#include "lib/volume/key.h"

#include <glob.h>

#define TERMINAL_LINE_MAX 4095 /* the kernel drops the rest of a longer one */

struct secret_request {
    const char *account;
    char *directory, *service; /* the second may be NULL */
    bool json, raw;
    struct policy policy;
};

static void secret_request_free(struct secret_request *request)
{
    free(request->directory);
    free(request->service);
    policy_free(&request->policy);
}

static void list_keyed_services(const struct policy *policy, struct strings *names)
{
    FOR_EACH_IN (service, policy->services, policy->service_count)
        if (service_stores_key(service))
            strings_add(names, service->name);
}

static int pick_service(struct secret_request *request, struct error *error)
{
    CLEANUP(strings_free) struct strings keyed = {0};

    if (request->service)
        return 0;
    list_keyed_services(&request->policy, &keyed);

    AUTO_FREE char *names = strings_join(&keyed, ", ");
    if (keyed.count != 1)
        return fail(error, EINVAL, "name the SERVICE; %s's policy has %s", request->account,
                    keyed.count ? names : "none that takes a key");
    request->service = TAKE_POINTER(names);
    return 0;
}

static int read_new_key(const struct secret_request *request, struct bytes *key, struct error *error)
{
    int r = key_protect_memory(error);
    if (r < 0)
        return r;

    if (isatty(STDIN_FILENO)) {
        AUTO_FREE char *prompt = text_format("Key of %s for %s: ", request->account, request->service);
        char *typed = getpass(prompt);
        if (!typed)
            return fail_errno(error, "can't read from the terminal");
        *key = (struct bytes){text_copy(typed), strlen(typed)};
        explicit_bzero(typed, key->size);
        if (key->size >= TERMINAL_LINE_MAX)
            return fail(error, EFBIG, "a terminal cuts a key as long as that; give it with < FILE");
    } else {
        r = read_fd(STDIN_FILENO, SERVICE_KEY_MAX, key);
    }
    if (r == -EFBIG)
        return fail(error, EFBIG, "the key is longer than %d bytes", SERVICE_KEY_MAX);
    return r < 0 ? fail_with(error, r, "standard input") : 0;
}

/* Leaves the key itself in `key`. Returns 1 if there was more. */
static int understand_key(const struct secret_request *request, const struct service *service,
                          struct bytes *key, struct error *error)
{
    if (is_login_stored(service))
        return login_understand(service, request->raw, key, error);
    if (request->raw)
        return service_key_clean(key, error);

    const int was_wrapped = pasted_key_unwrap(key, service, error);
    if (was_wrapped < 0)
        return was_wrapped;
    const int r = pasted_key_check(key->data, service, error);
    return r < 0 ? r : was_wrapped;
}

/* A service that reads `path`: the one of that name, or one whose key line names it. NULL if none does. */
static const struct service *reader_of(const struct secret_request *request, const char *path)
{
    FOR_EACH_IN (service, request->policy.services, request->policy.service_count) {
        AUTO_FREE char *its = service_key_path(service, request->account);
        if (service_stores_key(service) && equal(its, path))
            return service;
    }
    return NULL;
}

/* Storing a key that nothing reads would leave the former one in use. */
static int refuse_unused(const struct secret_request *request, struct error *error)
{
    const struct service *named = policy_service(&request->policy, request->service);
    struct suggestion suggestion = {.word = request->service};
    CLEANUP(strings_free) struct strings keyed = {0};

    if (named && named->command)
        return fail(error, EINVAL,
                    "%s: [service %s] gets its key from that command; take the line out to store one",
                    service_origin(&request->policy, named, "command", NULL), named->name);
    if (named && named->key)
        return fail(error, EINVAL,
                    "%s: [service %s] reads its key from %s; put it there, or take that line out",
                    service_origin(&request->policy, named, "key", NULL), named->name, named->key);
    if (named)
        return fail(error, EINVAL, "%s: [service %s] needs header or basic, to say how a key is sent",
                    named->origin, named->name);

    list_keyed_services(&request->policy, &keyed);
    FOR_EACH_IN (name, keyed.items, keyed.count)
        suggestion_offer(&suggestion, *name);
    if (suggestion.best)
        return fail(error, ENOENT, "%s's policy has no [service %s]; did you mean \"%s\"?", request->account,
                    request->service, suggestion.best);

    /* The name isn't quoted back, in case it is the key. */
    AUTO_FREE char *names = strings_join(&keyed, ", ");
    return fail(error, ENOENT, "%s's policy has no such service; add it first%s%s", request->account,
                keyed.count ? ", or name one of these: " : "", names);
}

static int set(struct secret_request *request, struct error *error)
{
    CLEANUP(bytes_free) struct bytes key = {0};

    int r = require_agent(request->account, error);
    if (r < 0)
        return r;

    r = pick_service(request, error);
    if (r < 0)
        return r;

    AUTO_FREE char *path = text_format("%s/%s", request->directory, request->service);
    const struct service *service = reader_of(request, path);
    if (!service)
        return refuse_unused(request, error);

    r = read_new_key(request, &key, error);
    if (r < 0)
        return r;
    const int was_wrapped = understand_key(request, service, &key, error);
    if (was_wrapped < 0)
        return fail(error, -was_wrapped, "%s. Nothing was stored", error->text);

    AUTO_CLOSE int lock = lock_setup(error);
    if (lock < 0)
        return lock;
    AUTO_CLOSE int directory = open_directory(request->directory, &(struct ownership){0, 0, 0700}, error);
    if (directory == -ENOTDIR)
        return fail(error, ENOTDIR, "%s is a file; rename it, also in the policy that names it",
                    request->directory);
    if (directory < 0)
        return directory;

    r = replace_secret_at(directory, request->service, key.data);
    if (r < 0)
        return fail_with(error, r, "can't write %s", path);
    r = service->oauth ? renewed_keys_forget(request->account, error) : 0;
    if (r < 0)
        return r;

    printf("Stored %s's key for %s%s. It applies from the next request.\n", request->account,
           request->service, was_wrapped ? ", without the name or quotes around it" : "");
    if (service->oauth)
        puts("Don't use another copy of that login: where a refresh token is good only once, one of the two "
             "would end.");
    return 0;
}

static int delete_key(struct secret_request *request, struct error *error)
{
    AUTO_FREE char *in_use = NULL;
    struct error ignored;

    AUTO_CLOSE int lock = lock_setup(error);
    const int r = lock < 0 ? lock : pick_service(request, error);
    if (r < 0)
        return r;

    AUTO_FREE char *path = text_format("%s/%s", request->directory, request->service);
    if (unlink(path) < 0)
        return errno == ENOENT || errno == ENOTDIR
                   ? fail(error, ENOENT, "%s has no key of its own for %s; see agentctl secret list %s",
                          request->account, request->service, request->account)
                   : fail_errno(error, "can't delete %s", path);
    rmdir(request->directory); /* if that was the last */
    if (renewed_keys_forget(request->account, error) < 0)
        return -EIO;
    printf("Deleted %s's key for %s.\n", request->account, request->service);

    const struct service *service = policy_service(&request->policy, request->service);
    if (service && service_stores_key(service) &&
        service_key_examine(service, request->account, &in_use, &ignored) == 0)
        printf("Its requests now carry the key in %s.\n", in_use);
    return 0;
}

static void add_row(json_t *rows, const char *service, const char *state, const char *path)
{
    json_t *row = json_push(rows, json_object());
    json_put_text(row, "service", service);
    json_put_text(row, "state", state);
    json_put_text(row, "file", path);
}

static void add_rows(const struct secret_request *request, json_t *rows)
{
    AUTO_FREE char *pattern = text_format("%s/*", request->directory);
    CLEANUP(strings_free) struct strings listed = {0};
    CLEANUP(globfree) glob_t files = {0};

    FOR_EACH_IN (service, request->policy.services, request->policy.service_count) {
        AUTO_FREE char *path = NULL;
        struct error ignored; /* check gives it */
        if (!service_has_key(service) || (request->service && !equal(request->service, service->name)))
            continue;
        if (service->command) {
            add_row(rows, service->name, "command", service->command);
            continue;
        }
        const int r = service_key_examine(service, request->account, &path, &ignored);
        add_row(rows, service->name, r == 0 ? "set" : r == -ENOENT ? "missing" : "unfit", path);
        strings_add(&listed, path);
    }
    if (glob(pattern, 0, NULL, &files) == 0)
        FOR_EACH_IN (path, files.gl_pathv, files.gl_pathc)
            if (!strings_contain(&listed, *path) &&
                (!request->service || equal(request->service, basename(*path))))
                add_row(rows, basename(*path), "unused", *path);
}

static int list(struct secret_request *request, struct error *error)
{
    static const char *const members[] = {"service", "state", "file"};
    static const char *const headings[] = {"SERVICE", "KEY", "FILE"};
    AUTO_JSON json_t *top = must(json_object());
    CLEANUP(strings_free) struct strings cells = {0};

    /* A former agent may still have keys. */
    const int r = access(request->directory, F_OK) == 0 ? 0 : require_agent(request->account, error);
    if (r < 0)
        return r;

    json_put_text(top, "account", request->account);
    json_t *rows = json_put(top, "secrets", json_array());
    add_rows(request, rows);

    FOR_EACH (heading, headings)
        strings_add(&cells, *heading);
    FOR_EACH_ITEM (row, rows)
        FOR_EACH (member, members)
            strings_add(&cells, member_text(row, *member));
    if (request->json)
        print_json(top);
    else if (item_count(rows))
        print_columns(&cells, ARRAY_SIZE(members));
    else
        printf("%s has no service that takes a key%s.\n", request->account,
               request->service ? " by that name" : "");
    return 0;
}

static const struct action {
    const char *name, *option, *summary;
    int (*run)(struct secret_request *request, struct error *error);
} actions[] = {
    {"set", "--raw", "Store a key, from standard input or typed without echo", set},
    {"list", "--json", "Show which services have a key, and never the key", list},
    {"delete", NULL, "Delete the account's own key", delete_key},
};

void print_secret_help(FILE *stream)
{
    fputc('\n', stream);
    FOR_EACH (action, actions) {
        fprintf(stream, "  agentctl secret %s NAME [SERVICE]", action->name);
        if (action->option)
            fprintf(stream, " [%s]", action->option);
        fprintf(stream, "\n      %s\n", action->summary);
    }
}

/* Those that aren't options. */
static int count_operands(int argc, char **argv)
{
    int count = 0;
    for (int i = 0; i < argc; i++)
        count += !starts_with(argv[i], "--");
    return count;
}

static int run_action(const struct action *action, struct secret_request *request, struct error *error)
{
    int r = require_root(error);
    if (r < 0)
        return r;
    if (!account_name_valid(request->account))
        return fail(error, EINVAL, "\"%s\" is not an account's name", request->account);

    request->directory = text_format(SECRETS_DIR "/%s", request->account);
    r = policy_load(request->account, &request->policy, error);
    /* A leaked key must go, whatever state the policy is in. */
    if (r < 0 && !(action->run == delete_key && request->service))
        return r;
    if (r < 0)
        policy_free(&request->policy);
    return action->run(request, error);
}

int command_secret(int argc, char **argv)
{
    CLEANUP(secret_request_free) struct secret_request request = {.account = ""};
    const struct action *chosen = NULL;
    const char *service = NULL;
    struct error error;

    FOR_EACH (action, actions)
        if (argc > 1 && equal(action->name, argv[1]))
            chosen = action;
    if (!chosen)
        return usage_error("expected set, list or delete");
    /* Said here, as parse_arguments() would quote it. */
    if (chosen->run == set && count_operands(argc - 2, argv + 2) > 2)
        return usage_error("the key comes on standard input, since any user can see a command line");

    const struct cli_option options[] = {{chosen->option, chosen->run == set ? &request.raw : &request.json},
                                         {0}};
    if (!parse_arguments(
            argc - 1, argv + 1, options,
            (struct cli_operand[]){{"NAME", &request.account}, {"SERVICE", &service, true}, {0}}))
        return EXIT_USAGE;
    request.service = service ? text_copy(service) : NULL;
    if (service && check_service_name(request.service, &error) < 0)
        return usage_error(
            "SERVICE is up to %d letters, digits, _ and -; the key itself comes on standard input",
            SERVICE_NAME_MAX);
    return exit_status(run_action(chosen, &request, &error), &error);
}
