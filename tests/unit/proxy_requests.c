#include "base/cleanup.h"
#include "gateway/request.h"

#include <setjmp.h>
#include <stdarg.h>

#undef fail /* cmocka has its own */
#include <cmocka.h>

#define GET "GET http://a.test/ HTTP/1.1\r\n"

static void a_head_is_rewritten_for_its_next_hop(void **state)
{
    static const struct {
        bool has_upstream;
        const char *given, *sent;
    } examples[] = {
        {false, "GET http://A.test.?q HTTP/1.1\nHost: b.test\nProxy-Connection: keep-alive\nX:  y \n\n",
         "GET /?q HTTP/1.1\r\nHost: a.test\r\nX: y\r\nConnection: close\r\n\r\n"},
        {true, "GET http://A.test:81/p HTTP/1.0\r\nUpgrade: h2c\r\n\r\n",
         "GET http://a.test:81/p HTTP/1.0\r\nHost: a.test:81\r\nConnection: close\r\n\r\n"},
        {true, GET "Upgrade: websocket\r\n\r\n",
         "GET / HTTP/1.1\r\nHost: a.test\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"},
        {true, "GET http://[::1]/ HTTP/1.1\r\n\r\n",
         "GET / HTTP/1.1\r\nHost: [::1]\r\nConnection: close\r\n\r\n"},
    };
    (void)state;
    FOR_EACH (example, examples) {
        const size_t size = strlen(example->given);
        struct http_request request;
        struct error error;

        for (size_t part = 0; part < size; part++)
            assert_int_equal(http_parse_request(example->given, part, false, &request, &error), 0);
        assert_int_equal(http_parse_request(example->given, size, example->has_upstream, &request, &error),
                         size);
        assert_string_equal(request.head, example->sent);
        assert_false(request.for_upstream && request.body.state == BODY_ENDLESS);
        free(request.head);
    }
}

static void a_head_that_could_be_read_two_ways_is_refused(void **state)
{
    static const char *const examples[] = {
        GET "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
        GET "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        GET "Content-Length: +1\r\n\r\n",
        GET "Content-Length: 18446744073709551617\r\n\r\n",
        GET "Content-Length : 1\r\n\r\n",
        GET "Transfer-Encoding: gzip, chunked\r\n\r\n",
        GET "X: y\r\n folded\r\n\r\n",
        GET "X: y\rZ: z\r\n\r\n",
        "GET http://a.test/ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
        "GET http://a.test\\@b.test/ HTTP/1.1\r\n\r\n",
        "GET http://a.test/ x HTTP/1.1\r\n\r\n",
        "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
        "CONNECT a.test HTTP/1.1\r\n\r\n",
        "GET\r\n\r\n",
        "\x16\x03\x01",
    };
    (void)state;
    FOR_EACH (example, examples) {
        struct http_request request;
        struct error error;
        if (http_parse_request(*example, strlen(*example), true, &request, &error) != -EINVAL)
            fail_msg("%s", *example);
    }
}

static void a_body_ends_in_the_same_place_however_it_is_split(void **state)
{
    static const struct {
        struct body body;
        const char *within, *beyond;
    } examples[] = {
        {{BODY_COUNTED, 0}, "", GET},
        {{BODY_COUNTED, 3}, "abc", GET},
        {{BODY_CHUNK_START}, "A;x=y\r\n0\r\n\r\n56789\r\n0\r\n\r\n", GET},
        {{BODY_CHUNK_START}, "0\r\nTrailer: x\r\n\r\n", GET},
        {{BODY_CHUNK_START}, "1;x", "\na\r\n"},
        {{BODY_CHUNK_START}, "1\r\na", "b\r\n"},
        {{BODY_CHUNK_START}, "100000000000000", "00\r\n"},
    };
    (void)state;
    FOR_EACH (example, examples) {
        AUTO_FREE char *stream = text_format("%s%s", example->within, example->beyond);
        for (size_t split = 0; split <= strlen(stream); split++) {
            struct body body = example->body;
            const size_t first = body_scan(&body, stream, split);
            assert_int_equal(first + body_scan(&body, stream + split, strlen(stream + split)),
                             strlen(example->within));
        }
    }
}

static void socks_takes_only_a_complete_connect_to_a_plain_host(void **state)
{
    static const char request[] = "\5\1\0\3\6A.test\1\273", with_nul[] = "\5\1\0\3\6a\0test\1\273";
    struct endpoint target;
    (void)state;

    assert_int_equal(socks_parse_greeting("\5\2\2", 3), 0);
    assert_int_equal(socks_parse_greeting("\5\2\2\0", 4), 4);
    assert_int_equal(socks_parse_greeting("\5\1\2", 3), -EACCES);
    for (size_t part = 0; part < sizeof(request) - 1; part++)
        assert_int_equal(socks_parse_request(request, part, &target), 0);
    assert_int_equal(socks_parse_request(request, sizeof(request), &target), sizeof(request) - 1);
    assert_string_equal(target.host, "a.test");
    assert_int_equal(target.port, 443);
    assert_int_equal(socks_parse_request(with_nul, sizeof(with_nul), &target), -EINVAL);
    assert_int_equal(socks_parse_request("\5\3\0\1\0\0\0\0\0\1", 10, &target), -ENOTSUP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_is_rewritten_for_its_next_hop),
        cmocka_unit_test(a_head_that_could_be_read_two_ways_is_refused),
        cmocka_unit_test(a_body_ends_in_the_same_place_however_it_is_split),
        cmocka_unit_test(socks_takes_only_a_complete_connect_to_a_plain_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
