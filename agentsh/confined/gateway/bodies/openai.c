/* OpenAI's Responses and Chat Completions APIs, as the package openai 6.49 describes them, and Codex's
 * search. */
#include "confined/gateway/bodies/api.h"
#include "confined/gateway/bodies/picking.h"

#include <sys/param.h>

enum {
    BODY = FIRST_PLACE,
    REASONING,
    ITEM,
    PAST_CALL,
    PART,
    CHAT_IMAGE,
    CHAT_FILE,
    TOOL,
    OWN_TOOL,
    TOOL_CHOICE,
    MCP_SERVER,
    CONTAINER,
    NETWORK,
    SEARCH,
    COMMANDS,
    PAGE,
    EMBEDDING,
};

static const struct call calls[] = {
    {"POST", "*/responses */responses/compact */chat/completions", BODY, BILLED_BY_USAGE},
    {"POST", "*/responses/input_tokens", BODY},
    {"POST", "*/embeddings", EMBEDDING, BILLED_BY_USAGE},
    {"POST", "*/alpha/search", SEARCH, BILLED_BY_SEARCH},
};

#define SEARCH_TYPES "web_search web_search_2025_08_26"
#define PREVIEW_SEARCH_TYPES "web_search_preview web_search_preview_2025_03_11"
#define CLIENT_TYPES "function custom apply_patch local_shell computer computer_use computer_use_preview"

static const struct rule rules[] = {
    {ANYWHERE, "text description name instructions metadata client_metadata"},
    {ANYWHERE, "file_id file_ids", .hosted = HOSTED_STORED, .costs = COSTS_CONTEXT},
    {ANYWHERE, "file_url", .reading = READ_URL, .costs = COSTS_CONTEXT},

    {BODY, "model", .reading = READ_MODEL},
    {BODY, "max_output_tokens max_completion_tokens max_tokens", .reading = READ_MAXIMUM},
    {BODY, "n", .reading = READ_ANSWERS},
    {BODY, "service_tier", .reading = READ_TIER},
    {BODY, "input messages", INTO(ITEM)},
    {BODY, "tools", INTO(TOOL)},
    {BODY, "tool_choice", INTO(TOOL_CHOICE)},
    {BODY, "reasoning", INTO(REASONING)},
    {BODY, "web_search_options", .opens_pages = true, .costs = COSTS_OPEN_ENDED},
    {BODY, "prompt conversation", .reading = READ_UNKNOWN, .hosted = HOSTED_STORED,
     .costs = COSTS_OPEN_ENDED},
    {BODY, "background", .needs_own_name = true, .costs = COSTS_UNSTOPPED},
    {BODY, "previous_response_id", .costs = COSTS_CONTEXT},
    {BODY, "context_management prediction audio", .costs = COSTS_OPEN_ENDED},
    {BODY, "functions response_format stop user"},
    {REASONING, "mode", .costs = COSTS_OPEN_ENDED},
    {EMBEDDING, "model", .reading = READ_MODEL},
    {EMBEDDING, "input user"},

    {ITEM, .types = "message agent_message function_call function_call_output custom_tool_call "
                    "custom_tool_call_output computer_call_output tool_search_call tool_search_output "
                    "additional_tools configuration_update compaction compaction_trigger context_compaction"},
    /* Each of these may be only the id of something stored. */
    {ITEM, .types = "item_reference", .costs = COSTS_CONTEXT},
    {ITEM, .types = "-", .costs = COSTS_CONTEXT, .costs_unless = "role"},
    {ITEM, .types = "reasoning", .costs = COSTS_CONTEXT, .costs_unless = "encrypted_content"},
    {ITEM, .types = "mcp_approval_response", .hosted = HOSTED_MCP},
    {ITEM,
     .types = "local_shell_call local_shell_call_output shell_call shell_call_output apply_patch_call "
              "apply_patch_call_output computer_call web_search_call file_search_call code_interpreter_call "
              "image_generation_call mcp_call mcp_list_tools mcp_approval_request program program_output",
     .into = PAST_CALL},
    {ITEM, "content output summary", INTO(PART)},
    {ITEM, "tools", INTO(TOOL)},
    {ITEM, "arguments input tool_calls function_call refusal"},
    {PAST_CALL, "action actions operation arguments output outputs results result queries code tools error"},

    {PART, .types = "input_text output_text text summary_text reasoning_text refusal encrypted_content"},
    {PART, .types = "input_image image_url computer_screenshot", .costs = COSTS_IMAGE},
    {PART, .types = "input_file file input_audio", .costs = COSTS_CONTEXT},
    {PART, "image_url", .reading = READ_URL, .into = CHAT_IMAGE},
    {PART, "file", INTO(CHAT_FILE)},
    {PART, "annotations logprobs refusal filename"},
    {CHAT_IMAGE, "url", .reading = READ_URL},
    {CHAT_FILE, "filename"},

    {TOOL, .types = CLIENT_TYPES " namespace shell", .into = OWN_TOOL},
    {TOOL, .types = "tool_search", .into = OWN_TOOL, .costs = COSTS_OPEN_ENDED, .costs_unless = "execution",
     .costs_unless_is = "client"},
    {TOOL, .types = SEARCH_TYPES, .hosted = HOSTED_SEARCH, .opens_pages = true,
     .offline_by = "external_web_access", .kept_within = "filters/allowed_domains",
     .costs = COSTS_OPEN_ENDED},
    /* These take no notice of external_web_access. */
    {TOOL, .types = PREVIEW_SEARCH_TYPES, .opens_pages = true, .costs = COSTS_OPEN_ENDED},
    {TOOL, .types = "mcp", .into = MCP_SERVER, .hosted = HOSTED_MCP, .costs = COSTS_OPEN_ENDED},
    {TOOL, .types = "code_interpreter programmatic_tool_calling", .hosted = HOSTED_CODE,
     .costs = COSTS_OPEN_ENDED},
    {TOOL, .types = "file_search", .hosted = HOSTED_STORED, .costs = COSTS_OPEN_ENDED},
    {TOOL, "indexed_web_access", .opens_pages = true},
    {TOOL, "container", .reading = READ_OBJECT_OR_ID, .into = CONTAINER},
    {TOOL, "filters"},
    {OWN_TOOL, "tools", INTO(TOOL)},
    {OWN_TOOL, "environment", INTO(CONTAINER)},
    {OWN_TOOL, "parameters output_schema format function custom"},

    /* It picks from the tools above. Older versions also switched one on by it. */
    {TOOL_CHOICE, .types = CLIENT_TYPES " shell allowed_tools"},
    {TOOL_CHOICE, .types = SEARCH_TYPES " " PREVIEW_SEARCH_TYPES, .opens_pages = true},
    {TOOL_CHOICE, .types = "mcp", .hosted = HOSTED_MCP},
    {TOOL_CHOICE, .types = "code_interpreter programmatic_tool_calling", .hosted = HOSTED_CODE},
    {TOOL_CHOICE, .types = "file_search", .hosted = HOSTED_STORED},

    {MCP_SERVER, "server_url", .reading = READ_SERVER},
    {MCP_SERVER, "connector_id tunnel_id", .needs_own_name = true},
    {MCP_SERVER, "server_description"},

    {CONTAINER, .types = "local"},
    {CONTAINER, .types = "auto container_auto", .hosted = HOSTED_CODE, .costs = COSTS_OPEN_ENDED},
    {CONTAINER, .types = "container_reference", .hosted = HOSTED_STORED, .costs = COSTS_OPEN_ENDED},
    {CONTAINER, "network_policy", INTO(NETWORK)},
    {NETWORK, .types = "disabled allowlist"},
    {NETWORK, "allowed_domains", .reading = READ_DOMAINS},

    {SEARCH, "model", .reading = READ_MODEL},
    {SEARCH, "input", INTO(ITEM)},
    {SEARCH, "commands", INTO(COMMANDS), .hosted = HOSTED_SEARCH},
    {COMMANDS, "search_query image_query literature_search_query", .reading = READ_SEARCHES},
    {COMMANDS, "finance weather sports time response_length"},
    {COMMANDS, "open find screenshot", INTO(PAGE)},
    {COMMANDS, "click", .opens_pages = true, .offline_by = "/settings/external_web_access"},
    {COMMANDS, "*", .reading = READ_UNKNOWN, .needs_own_name = true},
    {PAGE, "ref_id", .reading = READ_PAGE, .offline_by = "/settings/external_web_access"},
    {PAGE, "pattern"},
};

/* The two APIs name the same counts differently. */
static const struct {
    const char *input, *output, *cached, *written;
} spellings[] = {
    {"input_tokens", "output_tokens", "input_tokens_details/cached_tokens",
     "input_tokens_details/cache_write_tokens"},
    {"prompt_tokens", "completion_tokens", "prompt_tokens_details/cached_tokens",
     "prompt_tokens_details/cache_write_tokens"},
};

static void read_counts(const json_t *counts, struct usage *usage)
{
    uint64_t *of = usage->units.of;

    FOR_EACH (names, spellings) {
        uint64_t input = 0;
        if (!count_at(counts, names->input, &input))
            continue;
        count_at(counts, names->output, &of[UNIT_OUTPUT]);
        count_at(counts, names->cached, &of[UNIT_CACHE_READ]);
        count_at(counts, names->written, &of[UNIT_CACHE_WRITE]);
        of[UNIT_INPUT] = input - MIN(input, of[UNIT_CACHE_READ] + of[UNIT_CACHE_WRITE]);
        usage->has_input = usage->has_output = true;
    }
}

static uint64_t count_searches(const json_t *output)
{
    uint64_t count = 0;

    for (size_t i = 0; i < json_array_size(output); i++)
        count += equal(string_at(json_array_get(output, i), "type"), "web_search_call");
    return count;
}

static uint64_t text_size_in(const json_t *value)
{
    uint64_t size = json_string_length(value);

    for (size_t i = 0; i < json_array_size(value); i++)
        size += text_size_in(json_array_get(value, i));
    for (void *at = json_object_iter((json_t *)value); at; at = json_object_iter_next((json_t *)value, at))
        size += text_size_in(json_object_iter_value(at));
    return size;
}

static void read_choices(const json_t *choices, struct usage *usage)
{
    for (size_t i = 0; i < json_array_size(choices); i++) {
        const json_t *choice = json_array_get(choices, i), *delta = value_at(choice, "delta");
        if (!delta)
            continue;
        usage->written_bytes += text_size_in(delta);
        usage->has_finished_answer |= *string_at(choice, "finish_reason") != '\0';
    }
}

static void read_usage(const json_t *object, struct usage *usage)
{
    const char *type = string_at(object, "type");
    const bool is_last_event = words_contain("response.completed response.incomplete response.failed", type);
    const json_t *response = is_last_event ? value_at(object, "response") : object;
    const json_t *counts = value_at(response, "usage");

    usage->has_failed |= equal(type, "response.failed") || equal(type, "error");
    read_choices(value_at(object, "choices"), usage);
    /* What runs on in the background has yet to use its tokens. */
    if (!json_is_object(counts) || words_contain("queued in_progress", string_at(response, "status")))
        return;
    read_counts(counts, usage);
    usage->units.of[UNIT_SEARCH] = count_searches(value_at(response, "output"));
    usage->is_final |= !json_array_size(value_at(response, "choices"));
}

static json_t *error_body(unsigned status, const char *message)
{
    return json_pack("{s{so ss sn sn}}", "error", "message", json_text(message), "type",
                     status < 500 ? "invalid_request_error" : "server_error", "param", "code");
}

const struct api_reader openai_reader = {
    calls,
    ARRAY_SIZE(calls),
    rules,
    ARRAY_SIZE(rules),
    .body_max = 512 << 20,
    .parameters = "api-version=*",
    .fetching_models = "*-search* *:online",
    .dearest_input = UNIT_CACHE_WRITE,
    .tokens_per_second = 1000,
    .stopping_hosts = "api.openai.com *.api.openai.com",
    .usage_words = "\"choices\" \"usage\" \"response.failed\" \"error\"",
    .read_usage = read_usage,
    .error_body = error_body,
};
