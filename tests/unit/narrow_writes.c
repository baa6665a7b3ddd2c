#include "confined/gateway/bodies/graphql_document.h"
#include "confined/gateway/bodies/push_reader.h"
#include "lib/git/remote_address.h"
#include "lib/policy/access.h"
#include "lib/policy/mutations.h"

#include "policy_fixture.h"

#define GIT "[network]\nmode = allow\n[service git]\nurl = https://git.test\n"
#define SHOP GIT "push = /alice/shop refs/heads/agent/*\n"
#define ID "1111111111111111111111111111111111111111"
#define NONE "0000000000000000000000000000000000000000"
#define MOVE ID " " ID " "
#define CERTIFICATE "push-cert^x\n|certificate version 0.1\n|pusher a\n|\n|"
#define SIGNATURE "-----BEGIN PGP SIGNATURE-----\n|\n|abc\n|-----END PGP SIGNATURE-----\n|push-cert-end\n|"

/* In `script`, | ends a packet, an empty one is a flush, ^ is a NUL, and what follows the last | is sent as
 * it is. */
static char *read_push(const char *script)
{
    struct push_reader *reader = push_reader_new(false);
    AUTO_FREE char *copy = text_copy(script);

    for (char *rest = copy, *packet; (packet = strsep(&rest, "|"));) {
        AUTO_FREE char *header = text_format("%04zx", *packet ? strlen(packet) + PACKET_HEADER : 0);
        push_reader_feed(reader, header, rest ? PACKET_HEADER : 0);
        for (const char *c = packet; *c; c++)
            push_reader_feed(reader, *c == '^' ? "" : c, 1);
    }
    push_reader_finish(reader);

    AUTO_FREE char *refs = strings_join(&reader->refs, " ");
    AUTO_FREE char *options = strings_join(&reader->options, " ");
    char *found = reader->stage == PUSH_READ
                      ? text_format("%s;%s;%s", refs, options, reader->deleted ? reader->deleted : "")
                      : text_copy(reader->fault ? reader->fault : "probe");
    push_reader_free(reader);
    return found;
}

static void a_push_is_read_up_to_its_pack(void **state)
{
    static const char *const examples[][2] = {
        {"|", "probe"},
        {MOVE "refs/a^ report-status|" MOVE "refs/b\n||PACK" MOVE "refs/c", "refs/a refs/b;;"},
        {"shallow " ID "\n|" ID " " NONE " refs/a^||", "refs/a;;refs/a"},
        {MOVE "refs/a^push-options||x=1|y\n||PACK", "refs/a;x=1 y;"},
        {CERTIFICATE MOVE "refs/a\n|" SIGNATURE "|PACK", "refs/a;;"},
        {"push-cert^|push-option x\n|\n|" MOVE "refs/a\n|" SIGNATURE "|PACK", "refs/a;x;"},
        {"", "ends too early"},
        {MOVE "refs/a|", "ends too early"},
        {"|PACK", "other than a pack"},
        {MOVE "refs/a||x||PACK", "other than a pack"},
        {MOVE "refs/a|0001", "not made of git's packets"},
        {MOVE "refs/a|0004", "not made of git's packets"},
        {"0x10", "not made of git's packets"},
        {MOVE "refs/a|" MOVE "refs/b^push-options||x||PACK", "not one line"},
        {MOVE "refs/a^x^push-options||x||PACK", "not one line"},
        {MOVE "refs/a\n" MOVE "refs/b||PACK", "not one line"},
        {MOVE "refs/a b||PACK", "no ref can have"},
        {MOVE "HEAD||PACK", "no ref can have"},
        {ID " " ID "111111111111111111111111 refs/a||PACK", "no command"},
        {MOVE "refs/a|push-cert||PACK", "no command"},
        {CERTIFICATE MOVE "refs/a|b\n|" SIGNATURE "|PACK", "not one line"},
        {CERTIFICATE "-----BEGIN X\n|" MOVE "refs/a\n|" SIGNATURE "|PACK", "more than a signature"},
        {CERTIFICATE SIGNATURE MOVE "refs/a||PACK", "beside its certificate"},
        {CERTIFICATE MOVE "refs/a\n||PACK", "has no end"},
    };
    (void)state;

    FOR_EACH (example, examples) {
        AUTO_FREE char *found = read_push((*example)[0]);
        if (strchr((*example)[1], ';') ? !equal(found, (*example)[1]) : !strstr(found, (*example)[1]))
            fail_msg("%s\ngave: %s", (*example)[0], found);
    }
}

static void a_list_of_refs_has_a_limit(void **state)
{
    static const char packet[] = "005c" MOVE "refs/a";
    struct push_reader *reader = push_reader_new(false);
    (void)state;

    for (size_t sent = 0; sent <= PUSH_START_MAX; sent += strlen(packet)) {
        assert_false(push_reader_is_done(reader));
        push_reader_feed(reader, packet, strlen(packet));
    }
    assert_non_null(strstr(reader->fault, "larger than 1 MiB"));
    push_reader_free(reader);
}

static char *read_document(const char *text)
{
    AUTO_JSON json_t *variables = json_parse("{\"v\": \"given\"}");
    CLEANUP(strings_free) struct strings found = {0};
    struct error error;

    AUTO_JSON json_t *mutations = graphql_mutations(text, variables, &error);
    FOR_EACH_ITEM (field, mutations) {
        AUTO_FREE char *arguments = json_compact(json_object_get(field, "arguments"));
        strings_addf(&found, "%s %s;", member_text(field, "name"), arguments);
    }
    return mutations ? strings_join(&found, "") : text_copy(error.text);
}

static void every_mutation_of_a_document_is_found(void **state)
{
    static const char *const examples[][2] = {
        {"{ mutation { a } }", ""},
        {"\xef\xbb\xbfquery mutation($a: [T!]! = [-1.5e+3] @d) { a(b: \"\\\" } mutation { b }\") }", ""},
        {"{ a(b: \"\"\"\n} mutation { b } # \"\"\") } # mutation { c }\r\n", ""},
        {"mutation { __typename, a: b { c } d @skip(if: true) }", "b null;d null;"},
        {"{ a } mutation M { b } mutation N { c }", "b null;c null;"},
        {"mutation { ...A ... on M { ... @d { b } } } fragment A on M { a ...A } fragment B on M { c }",
         "b null;a null;"},
        {"mutation($w: T = \"x\") { a(i: {v: $v, w: $w, s: \"s\", e: \"\\u0041\"}) }",
         "a {\"i\":{\"v\":\"given\",\"w\":null,\"s\":\"s\",\"e\":null}};"},
        {"", "not valid"},
        {"mutation { a", "not valid"},
        {"type T { a: B }", "not valid"},
        {"subscription { a }", "subscription"},
        {"mutation { ...A }", "fragment that it lacks"},
        {"mutation { ...A } fragment A on M { a } fragment A on M { b }", "two fragments"},
        {"mutation { a(i: 1, i: 2) }", "argument twice"},
        {"{ a } #\r\"\"\"\nmutation { b } #\"\"\"", "line break"},
        {"{ a } #\xe2\x80\xa8 mutation { b }", "line break"},
        {"{ a(b: \"\"\"\\\"\"\") } mutation { b } # \"\"\") }", "block string"},
        {"{ a(b: \"\n\") }", "malformed string"},
        {"{ a(b: 1c: 2) }", "malformed number"},
    };
    (void)state;

    FOR_EACH (example, examples) {
        AUTO_FREE char *found = read_document((*example)[0]);
        const bool is_fault = *(*example)[1] && !strchr((*example)[1], ';');
        if (is_fault ? !strstr(found, (*example)[1]) : !equal(found, (*example)[1]))
            fail_msg("%s\ngave: %s", (*example)[0], found);
    }

    char deep[100000] = "{a(b:";
    memset(deep + strlen(deep), '[', sizeof(deep) - strlen(deep) - 1);
    AUTO_FREE char *found = read_document(deep);
    assert_non_null(strstr(found, "nested more than 100 deep"));
}

static void a_push_line_allows_what_git_needs_there(void **state)
{
    static const struct {
        const char *text, *method, *path;
        bool is_allowed;
    } examples[] = {
        {SHOP, "POST", "/alice/shop.git/git-receive-pack", true},
        {SHOP, "POST", "/alice/shop/git-upload-pack", true},
        {SHOP, "GET", "/bob/tools", true},
        {SHOP, "POST", "/alice/shop2/git-receive-pack", false},
        {SHOP, "POST", "/alice/shop/sub.git/git-receive-pack", false},
        {SHOP, "POST", "/alice/shop.git/info/lfs/locks/a/b/unlock", false},
        {SHOP, "PUT", "/alice/shop.git/refs/heads/main", false},
        {SHOP "allow =", "GET", "/alice/shop.git/info/refs", true},
        {SHOP "allow =", "GET", "/bob/tools", false},
        {SHOP "allow = * /*", "DELETE", "/a", true},
        {SHOP "allow = * /*", "POST", "/bob/tools/Git-Receive-Pack/", false},
        {SHOP "deny = POST /alice/*", "POST", "/alice/shop/git-receive-pack", false},
    };
    (void)state;

    FOR_EACH (example, examples) {
        AUTO_POLICY policy = policy_of(example->text);
        CLEANUP(access_free) struct access access = {0};
        struct error error;

        assert_int_equal(access_build(&policy, "", &access, &error), 0);
        const struct endpoint host = {"git.test", .port = 443};
        if (access_rule_on(&access, &host, example->method, example->path).is_allowed != example->is_allowed)
            fail_msg("%s\n%s %s", example->text, example->method, example->path);
    }
}

static void the_allow_lines_say_where_graphql_is(void **state)
{
    AUTO_POLICY named = policy_of(GIT "api = graphql\nallow = GET /*, POST /graphql, POST /repos/*");
    AUTO_POLICY unnamed = policy_of(GIT "api = graphql\nallow = GET /*, POST /query");
    (void)state;

    assert_true(request_is_graphql(named.services, "GET", "/graphql"));
    assert_false(request_is_graphql(named.services, "POST", "/repos/graphql/graphql/issues"));
    assert_true(request_is_graphql(unnamed.services, "POST", "/query"));
    assert_true(request_is_graphql(unnamed.services, "GET", "/query"));
    assert_false(request_is_graphql(unnamed.services, "GET", "/status"));
}

static void a_line_is_put_plainly_or_refused_with_its_cure(void **state)
{
    static const char *const wrong[][2] = {
        {"push = /alice/shop", "and then its refs"},
        {"push = /alice/shop agent/*", "write refs/heads/agent/*"},
        {"push = /alice/shop Refs/Heads/agent/*", "write refs/heads/agent/*"},
        {"push = /alice/shop refs/heads/agent/", "write refs/heads/agent/*"},
        {"push = /alice/shop refs/heads/{a,b}", "the only wildcard is *"},
        {"push = alice/shop refs/*", "must be a repository's path"},
        {"push = https://git.test/a refs/*", "the host goes in url"},
        {"push = /alice/* refs/*", "without a wildcard"},
        {"push = /a refs/*, /b refs/*", "a push line of its own"},
        {"push_option = -o", "neither NAME"},
        {"mutation = a b", "put a comma between"},
        {"mutation = deleteRef /alice/shop", "can't be kept to a repository"},
        {"mutation = createPullrequest /alice/shop", "did you mean \"createPullRequest\""},
    };
    AUTO_POLICY right = policy_of(GIT "push = /a/b.git/ \t refs/heads/x, refs/tags/*\r\n"
                                      "mutation = addStar, createIssue  /a/b.git");
    (void)state;

    assert_list(&right.services->push, "/a/b refs/heads/x refs/tags/*");
    assert_list(&right.services->mutation, "addStar|createIssue /a/b");
    FOR_EACH (example, wrong) {
        AUTO_FREE char *text = text_format(GIT "%s", (*example)[0]);
        AUTO_POLICY policy = {0};
        struct error error;
        assert_complaint(try_plan("", text, strlen(text), &policy, &error), &error, (*example)[1]);
    }
}

static void a_remote_is_one_place_in_every_spelling(void **state)
{
    static const char *const spellings[] = {"https://me:p@ss@Git.test/a/b.git/", "git@git.test:a/b.git",
                                            "ssh://git@git.test:22/a/b", "git.test:/a/b", "git.test/a/b"};
    (void)state;

    FOR_EACH (text, spellings) {
        CLEANUP(remote_address_free) struct remote_address address = {0};
        assert_true(remote_address_parse(*text, &address));
        assert_string_equal(address.host, "git.test");
        assert_string_equal(address.path, "/a/b");
        assert_null(address.port);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_push_is_read_up_to_its_pack),
        cmocka_unit_test(a_list_of_refs_has_a_limit),
        cmocka_unit_test(every_mutation_of_a_document_is_found),
        cmocka_unit_test(a_push_line_allows_what_git_needs_there),
        cmocka_unit_test(the_allow_lines_say_where_graphql_is),
        cmocka_unit_test(a_line_is_put_plainly_or_refused_with_its_cure),
        cmocka_unit_test(a_remote_is_one_place_in_every_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
