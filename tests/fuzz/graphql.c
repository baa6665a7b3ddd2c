/* The input is a GraphQL document, and also a request's body, its query string and the server's answer. */
#include "confined/gateway/http/graphql.h"

#include "confined/gateway/bodies/graphql_document.h"

#include "fuzz.h"

/* However a document ends, it can't hide a mutation that follows it. */
static void assert_hides_nothing(const char *text)
{
    AUTO_FREE char *longer = text_format("%s\nmutation { alias: hidden }", text);
    struct error error;

    AUTO_JSON json_t *before = graphql_mutations(text, NULL, &error);
    if (!before) {
        assert_one_line(&error);
        return;
    }
    if (item_count(before))
        assert(strstr(text, "mutation"));

    AUTO_JSON json_t *after = graphql_mutations(longer, NULL, &error);
    bool is_found = false;
    FOR_EACH_ITEM (field, after)
        is_found |= equal(member_text(field, "name"), "hidden");
    assert(is_found && item_count(after) == item_count(before) + 1);
}

static void judge(json_t *body, const char *answer)
{
    static char name[] = "api", open[] = "createPullRequest /alice/shop";
    const struct service service = {name, .mutation = {(char *[]){open, NULL}, 1}};
    CLEANUP(subjects_free) struct subjects subjects = {0};
    CLEANUP(head_free) struct head get = {text_copy("GET"), text_format("/graphql?%s", answer)};
    struct verdict verdict = {NULL, &service};
    struct evbuffer *buffer = must(evbuffer_new());

    evbuffer_add(buffer, answer, strlen(answer));
    const bool passes =
        graphql_judge_body(body, &subjects, &verdict) && subjects_judge(&subjects, 200, buffer, &verdict);
    assert(passes == !verdict.refusal.status);
    if (!passes)
        assert_one_line(&verdict.refusal.why);
    else if (subjects.ids.count)
        assert(strcasestr(answer, "alice") || strstr(answer, "\\u"));
    /* The head's own checks have let only ASCII through. */
    if (utf8_valid_prefix(answer, strlen(answer)) == strlen(answer))
        graphql_judge_head(&get, &verdict);
    evbuffer_free(buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = text_of(data, size);
    const size_t first = strlen(text) + (strlen(text) < size);
    AUTO_FREE char *answer = text_of(data + first, size - first);
    AUTO_JSON json_t *body = json_parse_unambiguous(text, strlen(text), NULL);

    assert_hides_nothing(text);
    if (!body) {
        body = must(json_object());
        json_put_text(body, "query", text);
    }
    judge(body, answer);
    return 0;
}
