/*
 * What the gateway knows of one API, as tables: its calls, what each field of their bodies makes the provider
 * do, and where its replies say what they cost. Everything here is pure.
 */
#pragma once

#include "lib/base/json.h"
#include "lib/policy/policy.h"
#include "lib/policy/prices.h"

/* The names of `hosted` that several APIs share. */
#define HOSTED_SEARCH "web_search"   /* searches, and opens no page */
#define HOSTED_FETCH "web_fetch"     /* opens pages that the model picks */
#define HOSTED_URL "url"             /* fetches a URL that the request gives */
#define HOSTED_MCP "mcp"             /* connects to an MCP server */
#define HOSTED_CODE "code_execution" /* runs code */
#define HOSTED_STORED "stored" /* reads what is stored under the key, which can bring tools of its own */

/* Each API numbers its own kinds of object from FIRST_PLACE. */
enum {
    NOWHERE,
    ANYWHERE,
    FIRST_PLACE
};

enum field_reading {
    READ_NOTHING, /* free-form: prose, or a schema, the arguments or the result of the agent's own tool */
    READ_OBJECTS, /* an object or a list of them, by the rules of the place `into`. A string there is prose */
    READ_OBJECT_OR_ID, /* the same, but a string is the id of something stored */
    READ_UNKNOWN,      /* as a member without a rule: it passes unless it holds a URL */
    READ_URL,          /* the provider fetches it, unless it is a data: URL. An object follows `into` */
    READ_SERVER,       /* a URL that the provider posts to */
    READ_PAGE,         /* a URL, or the id of a page that the provider has offered */
    READ_DOMAINS,      /* the provider may reach them, and all below them */
    READ_MODEL,        /* the request's */
    READ_MAXIMUM,      /* of the tokens in one answer */
    READ_ANSWERS,      /* how many are wanted */
    READ_TIER,         /* of service */
    READ_REGION,       /* where the model is to run, for a surcharge */
    READ_SEARCHES,     /* a list of queries, each paid for */
};

/* What makes a request cost more than its size suggests. */
enum {
    COSTS_IMAGE = 1 << 0,
    COSTS_CONTEXT = 1 << 1,    /* it can fill the model's context */
    COSTS_OPEN_ENDED = 1 << 2, /* the provider may run a model again and again */
    COSTS_UNSTOPPED = 1 << 3,  /* it goes on without the connection */
};

/*
 * A rule is for the members of an object that have certain names, or for objects of certain types. Where a
 * place has rules for types, any other type must be named in `hosted`. Both lists are of words between
 * spaces.
 */
struct rule {
    int place;
    const char *members, *types; /* the type "-" is none, and the members "*" are all others */
    enum field_reading reading;
    int into;           /* for a type: the place whose rules its members follow, if not this one */
    const char *hosted; /* what that key must name */
    unsigned costs;
    /* Those costs don't apply where the object has a string in this member, or exactly that string if one is
     * given. */
    const char *costs_unless, *costs_unless_is;
    bool needs_own_name; /* `hosted` must name the member itself */
    /* It opens pages, and so is HOSTED_FETCH, unless the body has false at this path below its object, or
     * with a leading slash below the top. */
    const char *offline_by;
    bool opens_pages;
    const char *kept_within; /* the path of the list of domains that bounds those pages */
};

#define INTO(place) .reading = READ_OBJECTS, .into = (place)

/* Where a model is served by another than its maker. The path then names it. */
enum cloud {
    CLOUD_NONE,
    CLOUD_BEDROCK,
    CLOUD_VERTEX,
};

struct call {
    const char *method, *paths; /* globs, between spaces */
    int place;                  /* of its body, or NOWHERE if it has none */
    enum {
        BILLED_NOT,
        BILLED_BY_USAGE,
        BILLED_BY_SEARCH,
    } billing;
    const char *host_parameter; /* its query gives the provider a host's name there */
    enum cloud cloud;
    bool is_framed; /* its reply: see event_stream.h */
};

/* What a reply has said so far of its cost. It starts as zeros. */
struct usage {
    struct units units;
    bool has_input, has_output;
    bool is_final;   /* the client may go now, without waiting for the reply's end */
    bool has_failed; /* the provider gave up, and charges no more than it has said */
    /* For a stream that never gives its counts: */
    bool has_finished_answer;
    uint64_t written_bytes;

    /* Where several models worked on it, these make up the whole. */
    struct usage_part {
        char model[MODEL_NAME_SIZE];
        struct units units;
    } * parts;
    size_t part_count;
};

struct api_reader {
    const struct call *calls;
    size_t call_count;
    const struct rule *rules;
    size_t rule_count;

    size_t body_max;
    const char *parameters;      /* the NAME=VALUE pairs that a call with a body may have in its query */
    const char *dropped_headers; /* which would change how the reply is written */
    const char *fetching_models; /* globs of those that open pages unasked */
    const char *model_in_path;   /* the model's name follows this, up to a colon */
    bool takes_snake_case;       /* for the names that the rules have in camel case */

    enum unit dearest_input;
    uint64_t tokens_per_second; /* more than any of its models writes, hidden reasoning included */
    const char
        *stopping_hosts; /* globs of those that stop a stream, and its cost, when the connection ends */
    /* Only objects that have one of these words are worth parsing. */
    const char *usage_words;
    /* Takes the whole reply, or each of its events in turn. */
    void (*read_usage)(const json_t *object, struct usage *usage);
    /* The body that this API's clients expect with an error. */
    json_t *(*error_body)(unsigned status, const char *message);
};

extern const struct api_reader anthropic_reader, openai_reader, gemini_reader;
