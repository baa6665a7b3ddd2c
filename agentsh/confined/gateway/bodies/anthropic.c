/* Anthropic's Messages API, as @anthropic-ai/sdk 1.25 describes it. */
#include "confined/gateway/bodies/api.h"
#include "confined/gateway/bodies/picking.h"

#include <sys/param.h>

enum {
    BODY = FIRST_PLACE,
    MESSAGE,
    BLOCK,
    TEXT_SOURCE,
    SOURCE,
    TOOL,
    TOOL_CHANGE,
    MCP_SERVER,
    CONTEXT,
    CONTEXT_EDIT,
    OUTPUT,
};

static const struct call calls[] = {
    {"POST", "*/v1/messages", BODY, BILLED_BY_USAGE},
    {"POST", "*/v1/messages/count_tokens", BODY},
    {"POST", "/model/*/invoke", BODY, BILLED_BY_USAGE, .cloud = CLOUD_BEDROCK},
    {"POST", "/model/*/invoke-with-response-stream", BODY, BILLED_BY_USAGE, .cloud = CLOUD_BEDROCK,
     .is_framed = true},
    {"POST", "/model/*/count-tokens", BODY, .cloud = CLOUD_BEDROCK},
    {"POST", "*/publishers/anthropic/models/count-tokens:rawPredict", BODY},
    {"POST", "*/publishers/anthropic/models/*:rawPredict */publishers/anthropic/models/*:streamRawPredict",
     BODY, BILLED_BY_USAGE, .cloud = CLOUD_VERTEX},
    /* Claude Code asks this before it fetches a page itself. */
    {"GET", "*/api/web/domain_info", .host_parameter = "domain"},
};

static const struct rule rules[] = {
    {ANYWHERE, "text title description name instructions citations cache_control"},

    {BODY, "model", .reading = READ_MODEL},
    {BODY, "max_tokens", .reading = READ_MAXIMUM},
    {BODY, "speed", .reading = READ_TIER},
    {BODY, "inference_geo", .reading = READ_REGION},
    {BODY, "messages", INTO(MESSAGE)},
    {BODY, "system", INTO(BLOCK)},
    {BODY, "tools", INTO(TOOL)},
    {BODY, "mcp_servers", INTO(MCP_SERVER), .hosted = HOSTED_MCP, .costs = COSTS_OPEN_ENDED},
    {BODY, "container", .reading = READ_UNKNOWN, .hosted = HOSTED_STORED},
    {BODY, "thread resumption fallback_credit_token", .reading = READ_UNKNOWN, .costs = COSTS_CONTEXT},
    {BODY, "fallbacks", .costs = COSTS_OPEN_ENDED},
    {BODY, "compaction", .costs = COSTS_OPEN_ENDED},
    {BODY, "context_management", INTO(CONTEXT)},
    {BODY, "output_config", INTO(OUTPUT)},
    {BODY, "output_format metadata stop_sequences"},
    {OUTPUT, "format"},
    {CONTEXT, "edits", INTO(CONTEXT_EDIT)},
    {CONTEXT_EDIT, .types = "clear_tool_uses_20250919 clear_thinking_20251015"},
    {CONTEXT_EDIT, .types = "compact_20260112", .costs = COSTS_OPEN_ENDED},
    {MCP_SERVER, .types = "url"},
    {MCP_SERVER, "url", .reading = READ_SERVER},

    {MESSAGE, "content", INTO(BLOCK)},

    {BLOCK, .types = "text tool_use tool_result thinking redacted_thinking search_result tool_reference "
                     "tool_addition tool_removal fallback browser_state compaction"},
    {BLOCK, .types = "image", .costs = COSTS_IMAGE},
    {BLOCK, .types = "document", .costs = COSTS_CONTEXT},
    {BLOCK, .types = "container_upload", .hosted = HOSTED_STORED},
    /* What the provider's tools did in earlier turns. It runs none that the request doesn't declare. */
    {BLOCK, .types =
                "server_tool_use web_search_tool_result web_search_result web_fetch_tool_result "
                "web_fetch_result tool_search_tool_result tool_search_tool_search_result "
                "advisor_tool_result advisor_result advisor_redacted_result mcp_tool_use mcp_tool_result "
                "mcp_tool_listing"},
    {BLOCK, .types = "code_execution_tool_result code_execution_result encrypted_code_execution_result "
                     "code_execution_output bash_code_execution_tool_result bash_code_execution_result "
                     "bash_code_execution_output text_editor_code_execution_tool_result "
                     "text_editor_code_execution_view_result text_editor_code_execution_create_result "
                     "text_editor_code_execution_str_replace_result"},
    {BLOCK, .types = "web_search_tool_result_error web_fetch_tool_result_error tool_search_tool_result_error "
                     "advisor_tool_result_error code_execution_tool_result_error "
                     "bash_code_execution_tool_result_error text_editor_code_execution_tool_result_error"},
    {BLOCK, "content tool_changes", INTO(BLOCK)},
    {BLOCK, "source", INTO(SOURCE)},
    {BLOCK, "tool", INTO(TOOL_CHANGE)},
    {BLOCK, "input thinking context url stdout stderr lines tools tabs state_changes"},

    {SOURCE, .types = "base64 content"},
    {SOURCE, .types = "text", .into = TEXT_SOURCE},
    {SOURCE, .types = "url", .hosted = HOSTED_URL},
    {SOURCE, .types = "file", .hosted = HOSTED_STORED},
    {SOURCE, "url", .reading = READ_URL},
    {SOURCE, "content", INTO(BLOCK)},
    {TEXT_SOURCE, "data"},

    /* A tool can also be added in the midst of a conversation. */
    {TOOL_CHANGE, .types = "tool_reference mcp_tool_reference mcp_toolset_reference tool_definition"},
    {TOOL_CHANGE, "definition", INTO(TOOL)},

    /* The client runs these. */
    {TOOL, .types = "- custom bash_20241022 bash_20250124 text_editor_20241022 text_editor_20250124 "
                    "text_editor_20250429 text_editor_20250728 computer_20241022 computer_20250124 "
                    "computer_20251124 computer_toolset_20260801 browser_toolset_20260801 memory_20250818"},
    /* The provider runs these, and they reach nothing. */
    {TOOL,
     .types = "tool_search_tool_bm25 tool_search_tool_bm25_20251119 tool_search_tool_regex "
              "tool_search_tool_regex_20251119 advisor_20260301 wait_20261101",
     .costs = COSTS_OPEN_ENDED},
    {TOOL, .types = "web_search_20250305 web_search_20260209 web_search_20260318", .hosted = HOSTED_SEARCH,
     .costs = COSTS_OPEN_ENDED},
    {TOOL, .types = "web_fetch_20250910 web_fetch_20260209 web_fetch_20260309 web_fetch_20260318",
     .opens_pages = true, .kept_within = "allowed_domains", .costs = COSTS_OPEN_ENDED},
    {TOOL,
     .types =
         "code_execution_20250522 code_execution_20250825 code_execution_20260120 code_execution_20260521",
     .hosted = HOSTED_CODE, .costs = COSTS_OPEN_ENDED},
    {TOOL, .types = "mcp_toolset", .hosted = HOSTED_MCP},
    {TOOL, "input_schema input_examples allowed_domains blocked_domains"},
};

/* Each count replaces the one before. */
static void read_counts(const json_t *counts, struct units *units)
{
    uint64_t written = units->of[UNIT_CACHE_WRITE] + units->of[UNIT_CACHE_WRITE_1H];

    count_at(counts, "input_tokens", &units->of[UNIT_INPUT]);
    count_at(counts, "output_tokens", &units->of[UNIT_OUTPUT]);
    count_at(counts, "cache_read_input_tokens", &units->of[UNIT_CACHE_READ]);
    count_at(counts, "server_tool_use/web_search_requests", &units->of[UNIT_SEARCH]);
    count_at(counts, "cache_creation_input_tokens", &written);
    count_at(counts, "cache_creation/ephemeral_1h_input_tokens", &units->of[UNIT_CACHE_WRITE_1H]);
    units->of[UNIT_CACHE_WRITE] = written - MIN(written, units->of[UNIT_CACHE_WRITE_1H]);
}

/* The totals leave out a compaction, an advisor, and a model that gave way to its fallback. */
static void read_iterations(const json_t *iterations, struct usage *usage)
{
    if (json_array_size(iterations))
        usage->part_count = 0;
    for (size_t i = 0; i < json_array_size(iterations); i++) {
        const json_t *iteration = json_array_get(iterations, i);
        struct usage_part *part = APPEND(usage->parts, usage->part_count);
        snprintf(part->model, sizeof(part->model), "%s", string_at(iteration, "model"));
        read_counts(iteration, &part->units);
    }
}

static void read_usage(const json_t *object, struct usage *usage)
{
    const char *type = string_at(object, "type");
    const bool is_start = equal(type, "message_start");
    const json_t *counts = value_at(object, is_start ? "message/usage" : "usage");

    read_counts(counts, &usage->units);
    read_iterations(value_at(counts, "iterations"), usage);
    usage->has_input |= json_is_number(value_at(counts, "input_tokens"));
    usage->has_output |= !is_start && json_is_number(value_at(counts, "output_tokens"));
    usage->has_failed |= equal(type, "error");
    usage->is_final |= equal(type, "message") || equal(type, "message_stop");
}

static json_t *error_body(unsigned status, const char *message)
{
    return json_pack("{ss s{ss so}}", "type", "error", "error", "type",
                     status < 500 ? "invalid_request_error" : "api_error", "message", json_text(message));
}

const struct api_reader anthropic_reader = {
    calls,
    ARRAY_SIZE(calls),
    rules,
    ARRAY_SIZE(rules),
    .body_max = 64 << 20,
    .parameters = "beta=true",
    .dearest_input = UNIT_CACHE_WRITE_1H,
    .tokens_per_second = 500,
    .stopping_hosts = "api.anthropic.com",
    .usage_words = "\"usage\" \"message_stop\" \"error\"",
    .read_usage = read_usage,
    .error_body = error_body,
};
