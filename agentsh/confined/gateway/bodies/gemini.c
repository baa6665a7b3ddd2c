/* Google's Gemini API, as @google/genai 2.32 describes it. */
#include "confined/gateway/bodies/api.h"
#include "confined/gateway/bodies/picking.h"

#include <sys/param.h>

enum {
    BODY = FIRST_PLACE,
    SETTINGS,
    CONTENT,
    PART,
    FILE_DATA,
    RESULT,
    TOOL,
    MCP_SERVER,
    TRANSPORT,
    ENVELOPE,
};

static const struct call calls[] = {
    {"POST", "*/models/*:generateContent */models/*:streamGenerateContent", BODY, BILLED_BY_USAGE},
    {"POST", "*/models/*:countTokens", BODY},
    /* Code Assist, which serves Gemini CLI under a Google login, has the same inside an envelope. */
    {"POST", "/v1internal:generateContent /v1internal:streamGenerateContent", ENVELOPE, BILLED_BY_USAGE},
    {"POST",
     "/v1internal:countTokens /v1internal:loadCodeAssist /v1internal:onboardUser /v1internal:listExperiments "
     "/v1internal:retrieveUserQuota /v1internal:fetchAdminControls /v1internal:recordCodeAssistMetrics",
     ENVELOPE},
};

static const struct rule rules[] = {
    {ANYWHERE, "text name displayName"},

    {ENVELOPE, "request", INTO(BODY)},
    {ENVELOPE, "model", .reading = READ_MODEL},
    /* It spends what she has bought beside the subscription. */
    {ENVELOPE, "enabledCreditTypes", .needs_own_name = true},

    {BODY, "contents systemInstruction", INTO(CONTENT)},
    {BODY, "tools", INTO(TOOL)},
    {BODY, "generateContentRequest", INTO(BODY)},
    {BODY, "generationConfig", INTO(SETTINGS)},
    {BODY, "serviceTier", .reading = READ_TIER},
    {BODY, "cachedContent", .hosted = HOSTED_STORED, .costs = COSTS_OPEN_ENDED},
    {BODY, "continuationToken", .costs = COSTS_CONTEXT},
    {BODY, "labels"},
    /* maxOutputTokens is left out, as it needn't bound the model's thoughts. */
    {SETTINGS, "candidateCount", .reading = READ_ANSWERS},
    {SETTINGS, "responseSchema responseJsonSchema stopSequences"},

    {CONTENT, "parts", INTO(PART)},
    {PART, "inlineData", .costs = COSTS_CONTEXT},
    {PART, "fileData", INTO(FILE_DATA), .hosted = HOSTED_URL, .costs = COSTS_CONTEXT},
    {PART, "functionResponse", INTO(RESULT)},
    {PART, "functionCall thought thoughtSignature partMetadata mediaResolution mediaProcessing videoMetadata "
           "speechMetadata audioTranscription executableCode codeExecutionResult toolCall toolResponse"},
    {PART, "*", .reading = READ_UNKNOWN, .needs_own_name = true},
    {FILE_DATA, "fileUri", .reading = READ_URL},
    {RESULT, "parts", INTO(PART)},
    {RESULT, "response"},

    {TOOL, "functionDeclarations computerUse"},
    {TOOL, "googleSearch googleSearchRetrieval", .reading = READ_UNKNOWN, .hosted = HOSTED_SEARCH,
     .costs = COSTS_OPEN_ENDED},
    {TOOL, "urlContext", .opens_pages = true, .costs = COSTS_OPEN_ENDED},
    {TOOL, "codeExecution", .reading = READ_UNKNOWN, .hosted = HOSTED_CODE, .costs = COSTS_OPEN_ENDED},
    {TOOL, "fileSearch", .hosted = HOSTED_STORED, .costs = COSTS_OPEN_ENDED},
    {TOOL, "mcpServers", INTO(MCP_SERVER), .hosted = HOSTED_MCP, .costs = COSTS_OPEN_ENDED},
    {TOOL, "*", .reading = READ_UNKNOWN, .needs_own_name = true, .costs = COSTS_OPEN_ENDED},
    {MCP_SERVER, "streamableHttpTransport", INTO(TRANSPORT)},
    {TRANSPORT, "url", .reading = READ_SERVER},
};

/* Each chunk of a stream has the counts so far, and leaves out those that are zero. */
static void read_usage(const json_t *chunk, struct usage *usage)
{
    const json_t *enveloped = value_at(chunk, "response");
    const json_t *object = enveloped ? enveloped : chunk;
    const json_t *counts = value_at(object, "usageMetadata");
    const json_t *candidates = value_at(object, "candidates");
    uint64_t *of = usage->units.of;
    uint64_t prompt = 0, tools = 0, answer = 0, thoughts = 0, searches = 0;

    for (size_t i = 0; i < json_array_size(candidates); i++)
        searches +=
            json_array_size(value_at(json_array_get(candidates, i), "groundingMetadata/webSearchQueries"));
    of[UNIT_SEARCH] = MAX(of[UNIT_SEARCH], searches);
    usage->has_failed |= json_is_object(value_at(object, "error"));
    if (!count_at(counts, "promptTokenCount", &prompt))
        return;

    count_at(counts, "cachedContentTokenCount", &of[UNIT_CACHE_READ]);
    count_at(counts, "toolUsePromptTokenCount", &tools);
    count_at(counts, "candidatesTokenCount", &answer);
    count_at(counts, "thoughtsTokenCount", &thoughts);
    of[UNIT_INPUT] = prompt - MIN(prompt, of[UNIT_CACHE_READ]) + tools;
    of[UNIT_OUTPUT] = answer + thoughts;
    usage->has_input = usage->has_output = true;
    usage->is_final |= *string_at(json_array_get(candidates, 0), "finishReason") != '\0';
}

static json_t *error_body(unsigned status, const char *message)
{
    return json_pack("{s{si so ss}}", "error", "code", (int)status, "message", json_text(message), "status",
                     status < 500 ? "FAILED_PRECONDITION" : "UNAVAILABLE");
}

const struct api_reader gemini_reader = {
    calls,
    ARRAY_SIZE(calls),
    rules,
    ARRAY_SIZE(rules),
    .body_max = 128 << 20,
    .parameters = "alt=sse alt=json $alt=json* %24alt=json* prettyPrint=*",
    .dropped_headers = "X-Goog-FieldMask X-Goog-Encode-Response-If-Executable",
    .model_in_path = "/models/",
    .takes_snake_case = true,
    .dearest_input = UNIT_INPUT,
    .usage_words = "\"usageMetadata\" \"groundingMetadata\" \"error\"",
    .read_usage = read_usage,
    .error_body = error_body,
};
