#include "confined/gateway/bodies/meter.h"
#include "lib/policy/budgets.h"

#include "policy_fixture.h"

#include <sys/param.h>

#define SERVICE "[network]\nmode = allow\n[service api]\nurl = https://api.test\n"
#define DOCS                                                                                                 \
    "hosted = url mcp\n[network]\nallow = docs.test:443, *.wide.test:443\ndeny = bad.wide.test:443\n"        \
    "[service code]\nurl = https://code.test\nallow = GET /open/*\n"
#define FORTY "0123456789012345678901234567890123456789"
#define LONG FORTY FORTY FORTY FORTY
#define IMAGE(url) "{'messages':[{'content':[{'type':'image','source':{'type':'url','url':'" url "'}}]}]}"

/* The examples have ' for ". */
static char *with_quotes(const char *example)
{
    char *text = text_copy(example);

    for (char *c = text; (c = strchr(c, '\''));)
        *c = '"';
    return text;
}

static json_t *parse_in_pieces(const char *text, size_t size, size_t piece, struct error *error)
{
    CLEANUP(outline_free) struct outline outline = {0};

    for (size_t at = 0; at < size;)
        at += outline_feed(&outline, text + at, MIN(piece, size - at));
    return outline_parse(&outline, error);
}

/* "" if it passes, or else the reason and what it needs. */
static char *outcome_of(const struct api_reader *api, const char *lines, const char *example,
                        struct order *order)
{
    AUTO_FREE char *policy_text = text_format(SERVICE "%s", lines);
    AUTO_POLICY policy = policy_of(policy_text);
    CLEANUP(access_free) struct access access = {0};
    AUTO_FREE char *text = with_quotes(example);
    struct verdict verdict = {&access, &policy.services[0]};
    struct error error;

    assert_int_equal(access_build(&policy, "", &access, &error), 0);
    AUTO_JSON json_t *body = parse_in_pieces(text, strlen(text), SIZE_MAX, &error);
    if (!body)
        fail_msg("%s: %s", example, error.text);
    if (fields_judge(api, FIRST_PLACE, body, &verdict, order))
        return text_copy("");
    return text_format("%s%s%s", verdict.reason, *verdict.needs ? " " : "", verdict.needs);
}

static void assert_outcomes(const struct api_reader *api, const char *const examples[][3], size_t count)
{
    FOR_EACH_IN (example, examples, count) {
        AUTO_FREE char *outcome = outcome_of(api, (*example)[0], (*example)[1], &(struct order){0});
        if (!equal(outcome, (*example)[2]))
            fail_msg("%s\ngave \"%s\", not \"%s\"", (*example)[1], outcome, (*example)[2]);
    }
}

static void a_url_passes_only_if_every_parser_would_find_an_allowed_host(void **state)
{
    static const char *const examples[][3] = {
        {DOCS, IMAGE("https://docs.test/a b?c#d"), ""},
        {DOCS, IMAGE("HTTPS://Docs.Test.:443"), ""},
        {DOCS, IMAGE("https://a.wide.test/"), ""},
        {DOCS, IMAGE("https://code.test/open/a?b"), ""},
        {DOCS, IMAGE("https://code.test/open/" LONG), ""},
        {DOCS, IMAGE("https://code.test/open/" LONG "/../../closed"), "fetch denied code.test:443"},
        {DOCS, IMAGE("\\u0068ttps://code.test/open/" LONG "/../../closed"), "fetch denied code.test:443"},
        {DOCS, IMAGE("https://code.test/closed"), "fetch denied code.test:443"},
        {DOCS, IMAGE("https://code.test/open/../closed"), "fetch denied code.test:443"},
        {DOCS, IMAGE("https://bad.wide.test/"), "fetch denied bad.wide.test:443"},
        {DOCS, IMAGE("http://docs.test/"), "fetch docs.test:80"},
        {DOCS, IMAGE("https://docs.test.other.test/"), "fetch docs.test.other.test:443"},
        {DOCS, IMAGE("https://docs.test@other.test/"), "unreadable"},
        {DOCS, IMAGE("https://docs.test:443@other.test/"), "unreadable"},
        {DOCS, IMAGE("https://docs.test\\\\@other.test/"), "unreadable"},
        {DOCS, IMAGE("https://docs.test#@other.test/"), "unreadable"},
        {DOCS, IMAGE("https://docs.test\\t.other.test/"), "unreadable"},
        {DOCS, IMAGE("https://docs.test\\u0000.other.test/"), "unreadable"},
        {DOCS, IMAGE("https://docs.test%2eother.test/"), "unreadable"},
        {DOCS, IMAGE("https://docs.test。other.test/"), "unreadable"},
        {DOCS, IMAGE("https:///other.test/"), "unreadable"},
        {DOCS, IMAGE(" https://other.test/"), "unreadable"},
        {DOCS, IMAGE("//other.test/"), "unreadable"},
        {DOCS, IMAGE("gs://bucket/file"), "unreadable"},
        {DOCS, "{'mcp_servers':[{'type':'url','url':'https://code.test/open/a'}]}",
         "fetch denied code.test:443"},
        {DOCS, "{'mcp_servers':[{'type':'url','url':['https://docs.test/']}]}", "unreadable"},
    };
    (void)state;
    assert_outcomes(&anthropic_reader, examples, ARRAY_SIZE(examples));
}

#define FETCH(domains) "{'tools':[{'type':'web_fetch_20250910','allowed_domains':" domains "}]}"
#define MAY_FETCH "hosted = web_fetch\n[network]\nallow = "

static void a_tool_that_opens_pages_needs_all_that_it_could_reach(void **state)
{
    static const char *const examples[][3] = {
        {MAY_FETCH "a.test:443 *.a.test:443", FETCH("['a.test']"), ""},
        {MAY_FETCH "a.test:443", FETCH("['a.test']"), "fetch *.a.test:443"},
        {MAY_FETCH "*.a.test:443", FETCH("['a.test']"), "fetch a.test:443"},
        {MAY_FETCH "*.test:443", FETCH("['a.test','b.example']"), "fetch b.example:443"},
        {MAY_FETCH "*.test:443\ndeny = b.a.test:443", FETCH("['a.test']"), "fetch denied *.a.test:443"},
        {MAY_FETCH "*.test:443", FETCH("[]"), "fetch *:443"},
        {MAY_FETCH "*.test:443", FETCH("'a.test'"), "fetch *:443"},
        {MAY_FETCH "*.test:443", FETCH("['*.test']"), "unreadable"},
        {MAY_FETCH "*:443", FETCH("null"), ""},
        {MAY_FETCH "*:443\ndeny = b.test:443", FETCH("null"), "fetch denied *:443"},
    };
    (void)state;
    assert_outcomes(&anthropic_reader, examples, ARRAY_SIZE(examples));
}

static void what_the_tables_lack_takes_a_line_of_its_own(void **state)
{
    static const char *const anthropic[][3] = {
        {"hosted = web_search", "{'tools':[{'type':'web_search_20270301'}]}", "hosted web_search_20270301"},
        {"hosted = web_search_2027*", "{'tools':[{'type':'web_search_20270301'}]}", ""},
        {"hosted = robot", "{'tools':[{'type':'robot','home':{'at':'https://a.test'}}]}", "hosted url"},
        {"", "{'messages':[{'content':[{'type':'video'}]}]}", "hosted video"},
        {"", "{'messages':[{'content':[{'type':'image','source':{'type':'s3'}}]}]}", "hosted s3"},
        {"", "{'messages':[{'content':[{'type':'image','source':{'url':'https://a.test'}}]}]}", "unreadable"},
        {"", "{'tools':[{'type':'a\\nhosted = *'}]}", "unreadable"},
        {"", "{'tools':[{'type':['web_fetch_20250910']}]}", "unreadable"},
        {"", "{'tools':[{'Type':'web_fetch_20250910'}]}", "unreadable"},
        {"", "{'toolſ':[{'type':'web_fetch_20250910'}]}", "unreadable"},
        {"", "{'effort':{'level':'high'},'mcp_servers':[],'container':null}", ""},
        {"", "{'webhook':[{'to':' https://a.test'}]}", "hosted url"},
        {"", "{'system':'https://a.test','metadata':{'user_id':'https://a.test'}}", ""},
        {"",
         "{'messages':[{'content':[{'type':'document','source':{'type':'text','data':'https://a.test'}}]}]}",
         ""},
        {"", "{'metadata':{'" LONG "a':1,'" LONG "b':2}}", ""},
        {"", "{'max_tokens':'64000'}", "unreadable"},
    };
    static const char *const openai[][3] = {
        {"hosted = web_search", "{'tools':[{'type':'web_search','external_web_access':false}]}", ""},
        {"", "{'tools':[{'type':'web_search','external_web_access':false}]}", "hosted web_search"},
        {"hosted = web_search", "{'tools':[{'type':'web_search','external_web_access':'false'}]}",
         "hosted web_fetch"},
        {"hosted = web_search", "{'tool_choice':{'type':'web_search_preview'}}", "hosted web_fetch"},
        {"hosted = web_search", "{'model':'gpt-4o-Search-preview'}", "hosted web_fetch"},
        {"hosted = mcp", "{'tools':[{'type':'mcp','connector_id':'connector_gmail'}]}",
         "hosted connector_id"},
        {"hosted = code_execution", "{'tools':[{'type':'code_interpreter','container':'c_1'}]}",
         "hosted stored"},
        {"", "{'tools':[{'type':'shell','environment':{'type':'local'}}],'background':false}", ""},
        {"", "{'background':true}", "hosted background"},
        {"", "{'input':[{'content':[{'type':'input_image','image_url':'data:image/png;base64,AA'}]}]}", ""},
        {"", "{'input':[{'type':'web_search_call','action':{'url':'https://a.test'}}]}", ""},
        {"", "{'input':[{'type':'function_call_output','output':'https://a.test'}]}", ""},
    };
    static const char *const gemini[][3] = {
        {"", "{'tools':[{'googleMaps':{}}]}", "hosted googleMaps"},
        {"hosted = googleMaps", "{'tools':[{'googleMaps':{}}]}", ""},
        {"", "{'contents':[{'parts':[{'liveFeed':{}}]}]}", "hosted liveFeed"},
        {"", "{'system_instruction':{},'systemInstruction':{}}", "unreadable"},
        {"", "{'contents':[{'parts':[{'filedata':{}}]}]}", "unreadable"},
        {"", "{'contents':[{'parts':[{'functionCall':{'args':{'fileData':{'fileUri':'https://a.test'}}}}]}]}",
         ""},
    };
    (void)state;
    assert_outcomes(&anthropic_reader, anthropic, ARRAY_SIZE(anthropic));
    assert_outcomes(&openai_reader, openai, ARRAY_SIZE(openai));
    assert_outcomes(&gemini_reader, gemini, ARRAY_SIZE(gemini));
}

static void a_long_string_is_cut_anywhere_and_still_checked_to_its_end(void **state)
{
    static const char *const sound[] = {"\\\"", "\\\\", "\\u00e9", "é", "😀", "\\ud83d", "\\u0000", "}"};
    static const char *const unsound[] = {"\xc3", "\xc0\xa2", "\xed\xa0\x80", "\n", "\\x22", "\\u00\",\"a"};
    struct error error;
    (void)state;

    for (int before = OUTLINE_STRING_MAX - 8; before < OUTLINE_STRING_MAX + 8; before++)
        for (size_t piece = 1; piece < 2000; piece *= 7) {
            FOR_EACH (middle, sound) {
                AUTO_FREE char *text = text_format("{\"a\":\"%*s%s%600s\",\"b\":1}", before, "", *middle, "");
                AUTO_JSON json_t *body = parse_in_pieces(text, strlen(text), piece, &error);
                assert_int_equal(json_object_size(body), 2);
                assert_in_range(strlen(member_text(body, "a")), OUTLINE_STRING_MAX - 8,
                                OUTLINE_STRING_MAX + 12);
            }
            FOR_EACH (middle, unsound) {
                AUTO_FREE char *text = text_format("{\"a\":\"%*s%s\",\"b\":1}", before, "", *middle);
                assert_null(parse_in_pieces(text, strlen(text), piece, &error));
            }
        }
}

#define PRICES                                                                                               \
    "price = big* input=10 output=50 cache_read=1 fast=2 date=2027-01-02\n"                                  \
    "price = big-2 input=$8 output=40\nprice = big-2 above=1k input=16 output=60\n"                          \
    "price = small input=1 output=100\n"

/* In millionths of a dollar, and then * and + as agentctl usage has them. */
static char *charge_of(const struct api_reader *api, const char *request, const char *example, bool has_ended)
{
    AUTO_POLICY policy = policy_of(SERVICE PRICES);
    AUTO_FREE char *reply = with_quotes(example);
    struct order order = {0};

    AUTO_FREE char *outcome = outcome_of(api, "", request, &order);
    assert_string_equal(outcome, "");
    struct meter *meter = meter_new(api, &api->calls[0], &order, 1000, &policy.services[0]);
    meter->status = 200;
    meter->elapsed_ms = 20;
    for (const char *c = reply; *c; c++)
        meter_feed(meter, c, 1);
    meter->has_ended = has_ended;
    const struct charge charge = meter_charge(meter);
    meter_free(meter);
    return text_format("%g%s%s", (double)charge.cost / 1000, charge.is_unpriced ? "*" : "",
                       charge.is_unmeasured ? "+" : "");
}

#define USED "'usage':{'input_tokens':100,'output_tokens':10}"
#define CHUNK(delta, reason) "data: {'choices':[{'delta':{" delta "},'finish_reason':" reason "}]}\n\n"
#define FIFTY "01234567890123456789012345678901234567890123456789"
#define MESSAGE "{'type':'message'," USED "}"
#define START "event: message_start\r\ndata: {'type':'message_start','message':{" USED "}}\r\n\r\n"

static void a_reply_costs_what_it_says_or_else_the_most_that_it_could(void **state)
{
    static const struct {
        const struct api_reader *api;
        const char *request, *reply;
        bool has_ended;
        const char *charge;
    } examples[] = {
        {&anthropic_reader, "{'model':'big-1'}", MESSAGE, false, "1500"},
        {&anthropic_reader, "{'model':'Big-2-20261101'}", MESSAGE, false, "1200"},
        {&anthropic_reader, "{'model':'big-2'}", "{'usage':{'input_tokens':1001,'output_tokens':0}}", true,
         "16016"},
        {&anthropic_reader, "{'model':'other'}", MESSAGE, true, "2000*"},
        {&anthropic_reader, "{'model':'big-1','speed':'fast'}", MESSAGE, true, "3000"},
        {&anthropic_reader, "{'model':'small','speed':'fast'}", MESSAGE, true, "3000*"},
        {&anthropic_reader, "{'model':'big-1','inference_geo':'us'}", MESSAGE, true, "1650"},
        {&anthropic_reader, "{'model':'small'}",
         "{'usage':{'input_tokens':1,'output_tokens':1,'iterations':[{'input_tokens':1,'output_tokens':1},"
         "{'type':'compaction','input_tokens':500},{'model':'big-1','input_tokens':7,'output_tokens':2}]}}",
         true, "771"},
        {&anthropic_reader, "{'model':'big-1','max_tokens':30}", "", false, "181500+"},
        {&anthropic_reader, "{'model':'big-1','max_tokens':30}", START, true, "2500+"},
        {&anthropic_reader, "{'model':'big-1','max_tokens':30}",
         START "data: {'type':'message_delta','usage':{'input_tokens':null,'output_tokens':20}}\n\n"
               "data: {'type':'message_stop'}",
         false, "2000"},
        {&anthropic_reader, "{'model':'big-1','max_tokens':30}",
         START "data: {'type':'content_block_start','content_block':{'input':{'type':'message'," USED "}}}",
         true, "2500+"},
        {&openai_reader, "{'model':'big-1','max_output_tokens':30}", "{'status':'queued'," USED "}", true,
         "114000+"},
        {&openai_reader, "{'model':'big-1','max_output_tokens':1,'input':[{'role':'user'}]}", "", true,
         "112550+"},
        {&openai_reader, "{'model':'big-1','max_output_tokens':1,'input':[{'id':'a'}]}", "", true,
         "1.3125e+07+"},
        {&openai_reader,
         "{'model':'big-1','max_output_tokens':1,'tools':[{'type':'tool_search','execution':'client'}]}", "",
         true, "112550+"},
        {&openai_reader,
         "{'model':'big-1','max_output_tokens':1,'tools':[{'type':'tool_search','execution':'server'}]}", "",
         true, "1.3125e+07+"},
        {&openai_reader, "{'model':'small','max_tokens':30,'n':3}", "data: {'choices':[{}],'usage':null}",
         true, "20250+"},
        {&openai_reader, "{'model':'big-1'}",
         "{'type':'response.incomplete','response':{'output':[{'type':'web_search_call'}],'usage':{"
         "'input_tokens':100,'input_tokens_details':{'cached_tokens':50,'cache_write_tokens':40},'output_"
         "tokens':1}}}",
         false, "10700"},
        /* With no counts: 11,250 for the input, and 100 for each byte, or else each millisecond. */
        {&openai_reader, "{'model':'small'}", CHUNK("'content':'a'", "'stop'"), false, "13250+"},
        {&openai_reader, "{'model':'small'}",
         CHUNK("'content':'" FIFTY "'", "null")
             CHUNK("'tool_calls':[{'function':{'arguments':'" FIFTY "'}}]", "'stop'"),
         true, "21250+"},
        {&openai_reader, "{'model':'small'}", CHUNK("'content':'" FIFTY FIFTY FIFTY FIFTY "'", "'stop'"),
         true, "31250+"},
        {&openai_reader, "{'model':'small','max_tokens':90}", CHUNK("'content':'a'", "null"), true, "20250+"},
        {&openai_reader, "{'model':'small','max_tokens':30,'n':3}", CHUNK("'content':'a'", "'stop'"), false,
         "20250+"},
        {&gemini_reader, "{'generationConfig':{'candidateCount':2}}",
         "[{'candidates':[{'finishReason':'STOP'}],'usageMetadata':{'promptTokenCount':100}}", false,
         "2.5601e+07*+"},
    };
    (void)state;

    FOR_EACH (example, examples) {
        AUTO_FREE char *charge =
            charge_of(example->api, example->request, example->reply, example->has_ended);
        if (!equal(charge, example->charge))
            fail_msg("%s\n%s\ncost %s, not %s", example->request, example->reply, charge, example->charge);
    }
}

static void a_budget_is_read_as_it_was_meant_or_refused(void **state)
{
    static const char *const sound[][2] = {
        {"spend = $2.50/day", "2.5/1d"},   {"spend = 20 / 24h", "20/1d"}, {"spend = 0/1h30m", "0/90min"},
        {"tokens = 1.5m/30d", "1.5M/30d"}, {"tokens = 500/1h", "500/1h"},
    };
    static const char *const unsound[][2] = {
        {"[limits]\nspend = 20", "not AMOUNT/PERIOD"},
        {"[limits]\nspend = 1,000/1d", "not AMOUNT/PERIOD"},
        {"[limits]\nspend = 5M/1d", "not AMOUNT/PERIOD"},
        {"[limits]\nspend = -1/1d", "not AMOUNT/PERIOD"},
        {"[limits]\nspend = 20/month", "needs a period"},
        {"[limits]\nspend = 100/1M", "minutes or months"},
        {"[limits]\nspend = 100 / m", "minutes or months"},
        {"[limits]\ntokens = 500.000/1d", "fraction of a token"},
        {"[limits]\ntokens = 5M/0", "needs a period"},
        {SERVICE "price = m 3 15", "not NAME=VALUE"},
        {SERVICE "price = m input=3", "lacks input or output"},
        {SERVICE "price = m input=3 output=1,5", "not a number"},
        {SERVICE "price = m input=3 output=15 cached=1", "no \"cached\""},
        {SERVICE "price = input=3 output=15", "begins with one model's name"},
        {SERVICE "hosted = https://a.test", "write hosted = url"},
    };
    (void)state;

    FOR_EACH (example, sound) {
        AUTO_FREE char *lines = text_format("[limits]\n%s", (*example)[0]);
        AUTO_POLICY policy = policy_of(lines);
        const enum measure measure = policy.limits.spend ? MEASURE_SPEND : MEASURE_TOKENS;
        struct budget budgets[MEASURE_COUNT];
        budgets_of(&policy, budgets);
        AUTO_FREE char *text = budget_text(measure, &budgets[measure]);
        assert_string_equal(text, (*example)[1]);
    }
    FOR_EACH (example, unsound) {
        AUTO_POLICY policy = {0};
        struct error error;
        assert_complaint(try_plan("", (*example)[0], strlen((*example)[0]), &policy, &error), &error,
                         (*example)[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_passes_only_if_every_parser_would_find_an_allowed_host),
        cmocka_unit_test(a_tool_that_opens_pages_needs_all_that_it_could_reach),
        cmocka_unit_test(what_the_tables_lack_takes_a_line_of_its_own),
        cmocka_unit_test(a_long_string_is_cut_anywhere_and_still_checked_to_its_end),
        cmocka_unit_test(a_reply_costs_what_it_says_or_else_the_most_that_it_could),
        cmocka_unit_test(a_budget_is_read_as_it_was_meant_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
