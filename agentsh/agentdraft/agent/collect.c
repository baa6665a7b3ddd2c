#include "agentdraft/agent/collect.h"

#include "agentdraft/agent/borrowed_paths.h"
#include "agentdraft/agent/edit_watch.h"
#include "agentdraft/agent/fetching.h"
#include "agentdraft/agent/pruned.h"
#include "agentdraft/agent/rejoin.h"
#include "agentdraft/agent/sending.h"
#include "agentdraft/agent/tree_checks.h"
#include "lib/draft/draft_protocol.h"
#include "lib/git/trees.h"
#include "lib/policy/values.h"

#include <inttypes.h>

/* An apply, or an edit that was held back, has made a base that the draft was never sent. */
static int send_base(struct conversation *conversation, struct error *error)
{
    const struct draft *const draft = conversation->draft;
    AUTO_STRINGS wanted = {0};
    AUTO_STRINGS known = {0};

    strings_add(&wanted, draft->base.hex);
    ADD_WORDS(&known, conversation->own_base.hex, draft->sent.hex, draft->result.hex);
    return send_objects(conversation, &wanted, &known, error);
}

/* Takes the next id off the reply's words. */
static int take_id(const struct conversation *conversation, const char **words, struct object_id *out,
                   struct error *error)
{
    if (!object_id_parse(*words, out) || strlen(out->hex) != strlen(conversation->draft->base.hex))
        return reply_makes_no_sense(conversation, error);
    *words += strlen(out->hex);
    *words += **words == ' ';
    return 0;
}

static int refuse_huge(const struct draft *draft, const struct reply *reply, uint64_t byte_limit,
                       struct error *error)
{
    return equal(reply->value, "files") ? too_many(draft, error) : too_large(draft, byte_limit, error);
}

static int take_snapshot(struct conversation *conversation, uint64_t byte_limit, struct object_id *out,
                         struct error *error)
{
    const struct draft *const draft = conversation->draft;
    struct reply reply = {0};
    const char *words = reply.value;

    progress_begin(&conversation->progress, "reading the draft");
    const int r = ASK(conversation, REPLY_HUGE, &reply, error, "snapshot %s %" PRIu64 " %d", draft->base.hex,
                      byte_limit, NEW_FILES_MAX);
    progress_end(&conversation->progress);
    if (r < 0)
        return r;
    if (reply.code == REPLY_HUGE)
        return refuse_huge(draft, &reply, byte_limit, error);
    return take_id(conversation, &words, out, error);
}

static int require_type(const struct conversation *conversation, struct object_id object, const char *line,
                        struct error *error)
{
    AUTO_BYTES type = {0};

    if (git_run(IN(&conversation->draft->store), ARGUMENTS("cat-file", "-t", object.hex), &type, error) < 0 ||
        !equal(type.data, line))
        return reply_makes_no_sense(conversation, error);
    return 0;
}

static int vet_fetched(const struct conversation *conversation, struct object_id from, struct object_id tree,
                       uint64_t byte_limit, struct error *error)
{
    int r = require_type(conversation, tree, "tree\n", error);
    if (r < 0)
        return r;
    r = vet_tree(conversation->draft, from, tree, byte_limit, error);
    if (r < 0)
        return r;
    return vet_files_only(conversation->draft, from, tree, error);
}

/* The tree is measured against `from`, which the store has. */
static int fetch_tree(struct conversation *conversation, struct object_id from, struct object_id tree,
                      uint64_t byte_limit, struct error *error)
{
    const struct draft *const draft = conversation->draft;
    AUTO_STRINGS list = {0};
    struct object_id pack = {""};

    strings_addf(&list, "want %s", tree.hex);
    strings_addf(&list, "known %s", draft->base.hex);
    const bool has_result = *draft->result.hex && store_has_all_of(draft, draft->result);
    if (has_result)
        strings_addf(&list, "known %s", draft->result.hex);

    int r = has_result && same_object(&tree, &draft->result)
                ? 0
                : fetch_objects(conversation, &list, byte_limit, &pack, error);
    if (r < 0)
        return r;
    r = vet_fetched(conversation, from, tree, byte_limit, error);
    if (r < 0 && *pack.hex && !same_object(&tree, &draft->result))
        drop_fetched(draft, pack);
    return r;
}

void collection_free(struct collection *collection)
{
    strings_free(&collection->work);
    strings_free(&collection->origins);
    strings_free(&collection->restored);
    strings_free(&collection->unsettled);
    strings_free(&collection->lost);
    free(collection->trouble);
    free(collection->rewinds);
}

static int survey(struct conversation *conversation, struct collection *out, struct error *error)
{
    const struct draft *const draft = conversation->draft;
    AUTO_FREE char *request = text_format("survey %s %s", draft->base.hex, draft->result.hex);
    AUTO_STRINGS found = {0};

    int r = ask_with_list(conversation, request, &draft->commits, REPLY_OK, NULL, error);
    if (r < 0)
        return r;
    r = read_list(conversation, &found, error);
    names_add_values(&out->work, &found, "work");
    names_add_values(&out->origins, &found, "origin");
    names_add_values(&out->restored, &found, "restored");
    names_sort(&out->restored);
    names_add_values(&out->unsettled, &found, "unsettled");
    names_sort(&out->unsettled);
    if (value_after(&found, "rewound"))
        out->rewinds = text_format("%016llx", strtoull(value_after(&found, "rewound"), NULL, 16));
    out->is_behind = value_after(&found, "behind") != NULL;
    if (value_after(&found, "unreadable"))
        out->trouble = text_copy(value_after(&found, "unreadable"));
    return r;
}

static int restore_store(struct conversation *conversation, struct draft *draft,
                         const struct collect_request *request, struct collection *out, struct error *error)
{
    if (request->past_of && store_has_past(draft))
        return 0;
    const int r = restore_pruned(conversation, draft, request->byte_limit, error);
    if (r < 0 || !request->past_of)
        return r;
    return restore_past(conversation, request->past_of, request->byte_limit, &out->lost, error);
}

/* The mark comes after the files are read: a draft that has it, also after a rollback, has had those files.
 */
static int collect_files(struct conversation *conversation, struct draft *draft,
                         const struct collect_request *request, struct collection *out, struct error *error)
{
    const uint64_t byte_limit = request->byte_limit;
    AUTO_STRINGS applied = {0};
    struct object_id tree;

    int r = ASK(conversation, REPLY_OK, NULL, error, "spare_volume");
    if (r < 0)
        return r;
    r = restore_store(conversation, draft, request, out, error);
    if (r < 0)
        return r;
    r = send_base(conversation, error);
    if (r < 0)
        return r;
    list_newly_applied(conversation, &applied);
    r = applied.count ? watch_files(conversation, &applied, error) : 0;
    if (r < 0)
        return r;
    r = take_snapshot(conversation, byte_limit, &tree, error);
    if (r < 0)
        return r;
    if (!same_object(&tree, &draft->base))
        r = fetch_tree(conversation, draft->base, tree, byte_limit, error);
    if (r < 0)
        return r;
    draft->result = tree;
    return mark_base(conversation, draft, error);
}

static int no_such_work(const struct draft *draft, const char *work, struct error *error)
{
    AUTO_FREE char *arguments = draft_arguments(draft);
    return fail(error, ENOENT,
                "the draft has no \"%s\" to take so; agentdraft diff %s --stat names what it has", work,
                arguments);
}

static int collect_work(struct conversation *conversation, const struct collect_request *request,
                        struct collection *out, struct error *error)
{
    const struct draft *const draft = conversation->draft;
    AUTO_FREE char *line = text_format("take %" PRIu64 " %d", request->byte_limit, NEW_FILES_MAX);
    AUTO_STRINGS list = {0};
    struct reply reply = {0};
    const char *words = reply.value;
    struct object_id empty;

    strings_addf(&list, "work %s", request->work);
    strings_addf(&list, "files %s", draft->result.hex);
    FOR_EACH_IN (commit, draft->commits.items, draft->commits.count)
        strings_addf(&list, "lent %s", *commit);
    int r = ask_with_list(conversation, line, &list, REPLY_HUGE, &reply, error);
    if (r < 0)
        return r;
    if (reply.code == REPLY_HUGE)
        return refuse_huge(draft, &reply, request->byte_limit, error);
    if (equal(words, NO_VALUE))
        return no_such_work(draft, request->work, error);

    r = tree_empty(&draft->store, &empty, error);
    struct object_id *const trees[] = {&out->from, &out->to};
    for (size_t i = 0; i < ARRAY_SIZE(trees) && r == 0; i++) {
        r = take_id(conversation, &words, trees[i], error);
        if (r == 0)
            r = fetch_tree(conversation, empty, *trees[i], request->byte_limit, error);
    }
    return r;
}

static int collect_commits(struct conversation *conversation, const struct collect_request *request,
                           struct collection *out, struct error *error)
{
    const struct draft *const draft = conversation->draft;
    AUTO_STRINGS work = {0};
    AUTO_STRINGS lent = {0};
    AUTO_STRINGS list = {0};
    struct reply reply = {0};
    const char *words = reply.value;
    struct object_id pack;

    ADD_WORDS(&work, request->work);
    int r = ask_with_list(conversation, "tip", &work, REPLY_NO, &reply, error);
    if (r < 0)
        return r;
    if (reply.code == REPLY_NO)
        return request->work ? no_such_work(draft, request->work, error) : 0;

    r = take_id(conversation, &words, &out->tip, error);
    if (r < 0)
        return r;
    r = git_present(&draft->store, &draft->commits, &lent, error);
    strings_addf(&list, "want %s", out->tip.hex);
    FOR_EACH_IN (commit, lent.items, lent.count)
        strings_addf(&list, "known %s", *commit);
    if (r < 0)
        return r;
    r = fetch_objects(conversation, &list, request->byte_limit, &pack, error);
    if (r < 0)
        return r;
    return require_type(conversation, out->tip, "commit\n", error);
}

int collect(struct draft *draft, const struct collect_request *request, struct collection *out,
            struct error *error)
{
    AUTO_CONVERSATION conversation = {0};

    int r = conversation_start(draft, &conversation, error);
    conversation.deadline = request->deadline;
    if (r < 0)
        return r;
    r = rejoin_draft(&conversation, draft, error);
    if (r < 0)
        return r;
    r = collect_files(&conversation, draft, request, out, error);
    if (r < 0)
        return r;
    r = survey(&conversation, out, error);
    if (r < 0)
        return r;

    out->from = draft->base;
    out->to = draft->result;
    if (request->wants_commits)
        r = collect_commits(&conversation, request, out, error);
    if (r < 0)
        return r;
    /* Beside its commits, its files serve only to compare with what a diff showed. */
    if (request->work && (!request->wants_commits || draft->seen_work.count))
        r = collect_work(&conversation, request, out, error);
    if (r < 0)
        return r;
    conversation_end(&conversation);
    return leave_out_borrowed(draft, out->from, &out->to, &out->work, error);
}

bool parse_limit(const char *text, uint64_t *out)
{
    struct error error;

    *out = DEFAULT_BYTE_LIMIT;
    if (!text || parse_size(text, out, &error) == 0)
        return true;
    say("--limit: %s", error.text);
    return false;
}
