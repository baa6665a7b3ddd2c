/* AWS's signatures and frames, OAuth's logins and their file, and the pace of renewals. */
#include "confined/gateway/bodies/cloud_models.h"
#include "confined/gateway/bodies/event_stream.h"
#include "confined/gateway/http/sigv4.h"
#include "lib/network/oauth_store.h"
#include "lib/network/renewed_keys.h"
#include "lib/policy/key_sources.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>

#undef fail
#include <cmocka.h>

#define NO_BODY "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define FORM "9095672bbd1f56dfc5b65f3e153adc8731a4a654192329106275f4c7b24d0b6e"

struct example {
    const char *method, *target, *signature;
    const char *fields[8];
    const char *payload;
};

static void assert_signature(const struct example *example, const char *service, const char *key,
                             const char *host, const char *moment)
{
    CLEANUP(aws_credentials_free) struct aws_credentials credentials = {0};
    CLEANUP(head_free) struct head fields = HEAD_EMPTY;
    struct error error;

    assert_int_equal(aws_credentials_parse(key, &credentials, &error), 0);
    head_add(&fields, "X-Amz-Date", moment);
    head_add(&fields, "Host", host);
    for (const char *const *field = example->fields; *field; field += 2)
        head_add(&fields, field[0], field[1]);

    const struct signed_request request = {example->method, example->target,
                                           &fields,         example->payload ? example->payload : NO_BODY,
                                           service,         "us-east-1"};
    AUTO_FREE char *authorization = sigv4_authorization(&request, &credentials);
    assert_string_equal(strrchr(authorization, '=') + 1, example->signature);
}

/* The requests and signatures are those of AWS's signing test suite, as its aws-c-auth publishes it. */
static void signatures_are_those_that_aws_publishes(void **state)
{
    static const struct example examples[] = {
        {"GET", "/", "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"},
        {"GET",
         "/",
         "c9d5ea9f3f72853aea855b47ea873832890dbdd183b4468f858259531a5138ea",
         {"My-Header1", "value2", "My-Header1", "value2", "My-Header1", "value1"}},
        {"GET",
         "/",
         "acc3ed3afb60bb290fc8d2dd0098b9911fcaa05412b367055dee359757a9c736",
         {"My-Header1", " value1", "My-Header2", " \"a   b   c\""}},
        {"GET", "/-._~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
         "07ef7494c76fa4850883e2b006601f940f8a34d404d0cfa977f52a65bbf5f24f"},
        {"GET", "/\xe1\x88\xb4", "8318018e0b0f223aa2bbf98705b62bb787dc9c0e678f255a891fd03141be5d85"},
        {"GET", "/example space/", "652487583200325589f1fba4c7e578f72c47cb61beeca81406b39ddec1366741"},
        {"GET", "//example//", "9a624bd73a37c9a373b5312afbebe7a714a789de108f0bdfe846570885f57e84"},
        {"GET", "/?Param2=value2&Param1=value1",
         "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"},
        {"GET", "/?Param-3=Value3&Param=Value2&%E1%88%B4=Value1",
         "371d3713e185cc334048618a97f809c9ffe339c62934c032af5a0e595648fcac"},
        {"GET", "/?\xe1\x88\xb4=bar", "2cdec8eed098649ff3a119c94853b13c643bcf08f8b0a1d91e12c9027818dd04"},
        {"GET",
         "/",
         "07ec1639c89043aa0e3e2de82b96708f198cceab042d4a97044c66dd9f74e7f8",
         {"X-Amz-Security-Token", "6e86291e8372ff2a2260956d9b8aae1d763fbf315fa00fa31553b73ebf194267"}},
        {"POST", "/?Param1=value1", "28038455d6de14eafc1f9222cf5aa6f1a96197d7deb8263271d420d138af7f11"},
        {"POST",
         "/",
         "c5410059b04c1ee005303aed430f6e6645f61f4dc9e1461ec8f8916fdf18852c",
         {"My-Header1", "value1"}},
        {"POST",
         "/",
         "d3875051da38690788ef43de4db0d8f280229d82040bfac253562e56c3f20e0b",
         {"Content-Type", "application/x-www-form-urlencoded", "Content-Length", "13", "x-amz-content-sha256",
          FORM},
         FORM},
    };
    /* This one is from S3's manual. */
    static const struct example object = {"GET",
                                          "/test.txt",
                                          "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41",
                                          {"Range", "bytes=0-9", "x-amz-content-sha256", NO_BODY}};
    (void)state;

    FOR_EACH (example, examples)
        assert_signature(example, "service", "AKIDEXAMPLE:wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY",
                         "example.amazonaws.com", "20150830T123600Z");
    assert_signature(&object, "s3", "AKIAIOSFODNN7EXAMPLE:wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                     "examplebucket.s3.amazonaws.com", "20130524T000000Z");
}

static void the_region_is_the_lines_or_the_hosts(void **state)
{
    static const char *const cases[][3] = {
        {"bedrock eu-west-1", "bedrock.us-west-2.amazonaws.com", "eu-west-1"},
        {"bedrock", "bedrock-runtime.us-gov-west-1.amazonaws.com", "us-gov-west-1"},
        {"s3", "my-data-1.s3.ap-southeast-2.amazonaws.com", "ap-southeast-2"},
        {"s3", "my-data-1.s3.amazonaws.com", "us-east-1"},
        {"iam", "iam.amazonaws.com", "us-east-1"},
    };
    (void)state;

    FOR_EACH (each, cases) {
        const struct signing_scope scope = signing_scope_of((*each)[0], (*each)[1]);
        assert_string_equal(scope.region, (*each)[2]);
    }
}

static void credentials_are_read_in_every_form(void **state)
{
    static const char *const forms[] = {
        "ID:se/cr+et:to=ken==\n",
        "\xef\xbb\xbfID\r\nse/cr+et\r\nto=ken==\r\n",
        "{\"Version\": 1, \"AccessKeyId\": \"ID\", \"SecretAccessKey\": \"se/cr+et\", \"SessionToken\": "
        "\"to=ken==\"}",
        "{\"Credentials\": {\"AccessKeyId\": \"ID\", \"SecretAccessKey\": \"se/cr+et\", \"SessionToken\": "
        "\"to=ken==\"}}",
        "export AWS_ACCESS_KEY_ID=\"ID\"\nexport AWS_SECRET_ACCESS_KEY='se/cr+et'\nexport "
        "AWS_SESSION_TOKEN=to=ken==\n",
        ("[other]\r\naws_access_key_id = NO\r\n\r\n[default]\r\n# aws_access_key_id = "
         "OLD\r\naws_access_key_id = ID\r\n"
         "aws_secret_access_key = se/cr+et\r\naws_session_token = to=ken==\r\n"),
        "\xef\xbb\xbf\x41\x63\x63\x65ss key ID,Secret access key,Token\r\nID,se/cr+et,to=ken==\r\n",
    };
    static const char *const faulty[] = {
        "",
        "ID",
        "{",
        "ID:secret:token:more",
        "ASIAEXAMPLE:secret",
        "I/D:secret",
        "agentsh-stand-in-for-aws:secret",
        "[a]\naws_access_key_id=A\naws_secret_access_key=a\n[b]\naws_access_key_id=B\n",
        "{\"AccessKeyId\": \"ID\", \"SecretAccessKey\": \"s\", \"SessionToken\": \"a\\r\\nb\"}",
        "{\"AccessKeyId\": \"ID\", \"SecretAccessKey\": \"s\", \"Expiration\": \"soon\"}",
    };
    struct error error;
    (void)state;

    FOR_EACH (form, forms) {
        CLEANUP(aws_credentials_free) struct aws_credentials credentials = {0};
        assert_int_equal(aws_credentials_parse(*form, &credentials, &error), 0);
        assert_string_equal(credentials.id.data, "ID");
        assert_string_equal(credentials.secret.data, "se/cr+et");
        assert_string_equal(credentials.token.data, "to=ken==");
    }
    FOR_EACH (form, faulty) {
        CLEANUP(aws_credentials_free) struct aws_credentials credentials = {0};
        assert_true(aws_credentials_parse(*form, &credentials, &error) < 0);
    }
}

static void a_clouds_name_for_a_model_becomes_its_makers(void **state)
{
    static const struct {
        enum cloud cloud;
        bool is_regional;
        const char *path, *name;
    } cases[] = {
        {CLOUD_BEDROCK, true, "/model/us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke",
         "claude-haiku-4-5-20251001"},
        {CLOUD_BEDROCK, false, "/model/global.anthropic.claude-opus-4-6-v1/invoke", "claude-opus-4-6"},
        {CLOUD_BEDROCK, true,
         "/model/arn:aws:bedrock:eu-west-1:1:inference-profile%2Feu.anthropic.claude-sonnet-5/invoke",
         "claude-sonnet-5"},
        {CLOUD_VERTEX, false,
         "/v1/projects/p/locations/global/publishers/anthropic/models/claude-opus-4-1@20250805:rawPredict",
         "claude-opus-4-1-20250805"},
        {CLOUD_VERTEX, true,
         "/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-opus-5:rawPredict",
         "claude-opus-5"},
    };
    (void)state;

    FOR_EACH (each, cases) {
        bool is_regional = !each->is_regional;
        AUTO_FREE char *name = cloud_model_name(each->cloud, each->path, &is_regional);
        assert_string_equal(name, each->name);
        assert_int_equal(is_regional, each->is_regional);
    }
}

static void a_frame_is_read_however_it_is_cut(void **state)
{
    static const char frame[] = "\0\0\0\x26\0\0\0\0sum.{\"bytes\":\"eyJhIjoxfQ\"}sum.";
    (void)state;

    for (size_t cut = 0; cut < sizeof(frame) - 1; cut++) {
        CLEANUP(event_stream_free) struct event_stream stream = {0};
        CLEANUP(bytes_free) struct bytes event = {0};
        const char *data = frame;
        assert_int_equal(event_stream_feed(&stream, &data, frame + cut, &event), FRAMED_NOTHING);
        assert_int_equal(event_stream_feed(&stream, &data, frame + sizeof(frame) - 1, &event), FRAMED_EVENT);
        assert_string_equal(event.data, "{\"a\":1}");
    }
}

static void assert_stored(int file, const char *token)
{
    struct error error;
    AUTO_JSON json_t *login = oauth_store_read(file, &error);

    assert_string_equal(member_text(login, "refresh_token"), token);
}

static void overwrite(int file, const char *data, size_t size, size_t offset)
{
    assert_int_equal(pwrite(file, data, size, (off_t)offset), size);
}

/* It writes by hand what a crash leaves, after each byte of each of the two writes. */
static void a_torn_login_is_the_old_one_until_its_spare_is_whole(void **state)
{
    static const char old[] = "the-old-token-which-is-longer-than-all-of-the-new\n",
                      new[] = "{\"refresh_token\":\"new\"}";
    AUTO_JSON json_t *third = json_pack("{ss}", "refresh_token", "third");
    const size_t size = strlen(new);
    struct error error;
    (void)state;

    for (size_t written = 0; written <= 2 * size; written++) {
        const char *expected = written < size ? "the-old-token-which-is-longer-than-all-of-the-new" : "new";
        AUTO_CLOSE int file = memfd_create("login", 0);
        overwrite(file, old, strlen(old), 0);
        assert_int_equal(oauth_store_prepare(file, &error), 0);
        overwrite(file, new, written < size ? written : size, OAUTH_LOGIN_MAX);
        overwrite(file, new, written < size ? 0 : written - size, 0);
        assert_stored(file, expected);

        assert_int_equal(oauth_store_prepare(file, &error), 0);
        assert_stored(file, expected);
        assert_int_equal(oauth_store_write(file, third, &error), 0);
        assert_stored(file, "third");
        assert_in_range(lseek(file, 0, SEEK_END), 1, 40);
    }
}

static void an_answer_without_an_access_token_still_gives_the_next_refresh_token(void **state)
{
    char text[] = "{\"refresh_token\": \"next\", \"access_token\": \"two\\nlines\", \"error\": \"first\"}";
    struct error error;
    AUTO_JSON json_t *login = oauth_login_parse("first", &error);
    (void)state;

    assert_true(oauth_take_answer(login, 200, &(struct bytes){text, strlen(text)}, 0, &error) < 0);
    assert_string_equal(member_text(login, "refresh_token"), "next");
    assert_null(strstr(error.text, "first"));
}

static void a_key_ends_before_it_expires_or_with_its_lifetime(void **state)
{
    (void)state;

    assert_int_equal(renewed_key_end(&(struct service){0}, 0, 1000), 1300);
    assert_int_equal(renewed_key_end(&(struct service){0}, 4600, 1000), 4540);
    assert_int_equal(renewed_key_end(&(struct service){0}, 1010, 1000), 1005);
    assert_int_equal(renewed_key_end(&(struct service){.lifetime = 600}, 4600, 1000), 1600);
    assert_int_equal(renewed_key_end(&(struct service){.lifetime = 9000}, 4600, 1000), 4540);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_are_those_that_aws_publishes),
        cmocka_unit_test(the_region_is_the_lines_or_the_hosts),
        cmocka_unit_test(credentials_are_read_in_every_form),
        cmocka_unit_test(a_clouds_name_for_a_model_becomes_its_makers),
        cmocka_unit_test(a_frame_is_read_however_it_is_cut),
        cmocka_unit_test(a_torn_login_is_the_old_one_until_its_spare_is_whole),
        cmocka_unit_test(an_answer_without_an_access_token_still_gives_the_next_refresh_token),
        cmocka_unit_test(a_key_ends_before_it_expires_or_with_its_lifetime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
