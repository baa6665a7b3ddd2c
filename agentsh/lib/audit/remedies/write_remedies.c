#include "lib/audit/remedies/write_remedies.h"

#include "lib/audit/remedies/remedy_parts.h"
#include "lib/policy/mutations.h"
#include "lib/policy/pushes.h"

static bool has_push(const struct service *service, const char *repository, const char *ref)
{
    return ref && service_may_push(service, repository, ref);
}

static bool has_any_push(const struct service *service, const char *repository, const char *ref)
{
    CLEANUP(strings_free) struct strings patterns = {0};
    (void)ref;

    push_refs_of(service, repository, &patterns);
    return patterns.count;
}

static bool has_option(const struct service *service, const char *name, const char *rest)
{
    (void)rest;
    return service_takes_push_option(service, name);
}

/* The record's `needs` is the line's value, of one word or two. */
static const struct kind {
    const char *reason, *key, *note;
    int (*check)(char *value, struct error *error);
    bool (*is_allowed)(const struct service *service, const char *first, const char *second);
} kinds[] = {
    {"push", "push", "this also allows a forced push to that ref", check_push, has_push},
    {"lfs upload", "push", "LFS may upload only where git may push", check_push, has_any_push},
    {"push option", "push_option", "an option can have the server do more, such as merge", check_push_option,
     has_option},
    {"mutation", "mutation", "without a repository after its name, it holds wherever the key does",
     check_mutation, service_may_mutate},
};

static void add_line(json_t *remedy, const struct kind *kind, const struct service *service,
                     const char *needs)
{
    AUTO_FREE char *value = text_copy(needs);
    struct error ignored;

    if (!*value || kind->check(value, &ignored) < 0) {
        with_note(remedy, "no line is suggested for a name that isn't plain");
        return;
    }
    AUTO_FREE char *words = text_copy(value);
    AUTO_FREE char *section = text_format("service %s", service->name);
    char *second = words;
    const char *first = strsep(&second, " ");
    if (kind->is_allowed(service, first, second))
        with_note(remedy, NOW_ALLOWED);
    else
        with_line(with_note(remedy, kind->note), section, kind->key, value);
}

bool add_write_remedy(json_t *remedy, json_t *record, const struct current_policy *current)
{
    const struct service *service = policy_service(&current->policy, member_text(record, "service"));

    FOR_EACH (kind, kinds) {
        if (!equal(kind->reason, member_text(record, "reason")))
            continue;
        if (service)
            add_line(remedy, kind, service, member_text(record, "needs"));
        else
            with_note(remedy, "the policy has no such service now");
        return true;
    }
    return false;
}
