/* By the grammar of executable documents. After a fault there are no more tokens, and so every loop ends. */
#include "confined/gateway/bodies/graphql_document.h"

#include "confined/gateway/bodies/graphql_tokens.h"

#define NOT_GRAPHQL "is not valid GraphQL"

/* A top is a list of the fields, and of the names of the fragments, at the top of a selection. */
struct document {
    struct tokens tokens;
    const json_t *variables;
    json_t *fragments; /* their tops, by name */
    json_t *mutations; /* one top for all */
    unsigned depth;
};

static bool is_at(const struct document *document, const char *text)
{
    return token_is(&document->tokens, text);
}

static bool skip(struct document *document, const char *text)
{
    if (!is_at(document, text))
        return false;
    tokens_next(&document->tokens);
    return true;
}

static void expect(struct document *document, const char *text)
{
    if (!skip(document, text))
        tokens_fail(&document->tokens, NOT_GRAPHQL);
}

/* For the caller to free. */
static char *read_name(struct document *document)
{
    if (document->tokens.kind != TOKEN_NAME)
        tokens_fail(&document->tokens, NOT_GRAPHQL);
    char *name = must(strndup(document->tokens.start, document->tokens.length));
    tokens_next(&document->tokens);
    return name;
}

static bool enter(struct document *document, const char *opening)
{
    if (!skip(document, opening))
        return false;
    if (++document->depth > GRAPHQL_DEPTH_MAX)
        tokens_fail(&document->tokens, "is nested more than 100 deep");
    return true;
}

static bool leave(struct document *document, const char *closing)
{
    if (document->tokens.kind != TOKEN_END && !is_at(document, closing))
        return false;
    expect(document, closing);
    document->depth--;
    return true;
}

// NOLINTBEGIN(misc-no-recursion): GRAPHQL_DEPTH_MAX bounds it
static json_t *read_value(struct document *document);

static json_t *read_members(struct document *document, const char *closing)
{
    json_t *members = must(json_object());

    while (!leave(document, closing)) {
        AUTO_FREE char *name = read_name(document);
        expect(document, ":");
        if (json_object_get(members, name))
            tokens_fail(&document->tokens, "gives an argument twice");
        json_put(members, name, read_value(document));
    }
    return members;
}

static json_t *read_scalar(struct tokens *tokens)
{
    json_t *value = json_null();

    if (tokens->kind == TOKEN_END || tokens->kind == TOKEN_PUNCTUATION)
        tokens_fail(tokens, NOT_GRAPHQL);
    if (tokens->kind == TOKEN_STRING && tokens->start[1] != '"' &&
        !memchr(tokens->start, '\\', tokens->length))
        value = json_lossy(tokens->start + 1, tokens->length - 2);
    tokens_next(tokens);
    return value;
}

static json_t *read_value(struct document *document)
{
    if (skip(document, "$")) {
        AUTO_FREE char *name = read_name(document);
        json_t *given = json_object_get(document->variables, name);
        return given ? json_incref(given) : json_null();
    }
    if (enter(document, "{"))
        return read_members(document, "}");
    if (!enter(document, "["))
        return read_scalar(&document->tokens);
    while (!leave(document, "]"))
        json_decref(read_value(document));
    return json_null();
}

static json_t *read_arguments(struct document *document)
{
    return enter(document, "(") ? read_members(document, ")") : json_null();
}

static void skip_directives(struct document *document)
{
    while (skip(document, "@")) {
        free(read_name(document));
        json_decref(read_arguments(document));
    }
}

/* In these, `top` is NULL below the top. */
static void read_selections(struct document *document, json_t *top);

static void read_field(struct document *document, json_t *top)
{
    AUTO_FREE char *name = read_name(document);

    if (skip(document, ":")) {
        free(name);
        name = read_name(document);
    }
    AUTO_JSON json_t *arguments = read_arguments(document);
    if (top && !equal(name, "__typename")) {
        json_t *field = json_push(top, json_object());
        json_put_text(field, "name", name);
        json_put(field, "arguments", json_incref(arguments));
    }
    skip_directives(document);
    if (is_at(document, "{"))
        read_selections(document, NULL);
}

static void read_fragment_use(struct document *document, json_t *top)
{
    if (skip(document, "on")) {
        free(read_name(document));
    } else if (document->tokens.kind == TOKEN_NAME) {
        AUTO_FREE char *name = read_name(document);
        if (top)
            json_push(top, json_text(name));
        skip_directives(document);
        return;
    }
    skip_directives(document);
    read_selections(document, top);
}

static void read_selections(struct document *document, json_t *top)
{
    if (!enter(document, "{")) {
        tokens_fail(&document->tokens, NOT_GRAPHQL);
        return;
    }
    while (!leave(document, "}"))
        if (skip(document, "..."))
            read_fragment_use(document, top);
        else
            read_field(document, top);
}

static void skip_type(struct document *document)
{
    if (enter(document, "[")) {
        while (!leave(document, "]"))
            skip_type(document);
    } else {
        free(read_name(document));
    }
    skip(document, "!");
}
// NOLINTEND(misc-no-recursion)

/* A variable that takes its default reads as null, and so can't name what a mutation changes. */
static void skip_variables(struct document *document)
{
    if (!enter(document, "("))
        return;
    while (!leave(document, ")")) {
        expect(document, "$");
        free(read_name(document));
        expect(document, ":");
        skip_type(document);
        if (skip(document, "="))
            json_decref(read_value(document));
        skip_directives(document);
    }
}

static void read_operation(struct document *document, json_t *top)
{
    if (document->tokens.kind == TOKEN_NAME)
        free(read_name(document));
    skip_variables(document);
    skip_directives(document);
    read_selections(document, top);
}

static void read_fragment(struct document *document)
{
    AUTO_FREE char *name = read_name(document);

    /* Some servers take "... on" for the use of a fragment of that name. */
    if (json_object_get(document->fragments, name) || equal(name, "on"))
        tokens_fail(&document->tokens, "has two fragments of one name, or one named \"on\"");
    expect(document, "on");
    free(read_name(document));
    skip_directives(document);
    read_selections(document, json_put(document->fragments, name, json_array()));
}

static void read_definition(struct document *document)
{
    if (is_at(document, "{") || skip(document, "query"))
        read_operation(document, NULL);
    else if (skip(document, "mutation"))
        read_operation(document, document->mutations);
    else if (skip(document, "fragment"))
        read_fragment(document);
    else if (is_at(document, "subscription"))
        tokens_fail(&document->tokens, "has a subscription");
    else
        tokens_fail(&document->tokens, NOT_GRAPHQL);
}

/* Each fragment joins the list once, however often it is used. */
static json_t *list_fields(struct document *document)
{
    json_t *fields = must(json_array());

    FOR_EACH_ITEM (item, document->mutations) {
        json_t *fragment = json_object_get(document->fragments, item_text(item));
        if (json_is_object(item))
            json_push(fields, json_incref(item));
        else if (!fragment)
            tokens_fail(&document->tokens, "uses a fragment that it lacks");
        else if (json_array_extend(document->mutations, fragment) < 0 || json_array_clear(fragment) < 0)
            abort();
    }
    return fields;
}

json_t *graphql_mutations(const char *text, const json_t *variables, struct error *error)
{
    AUTO_JSON json_t *fragments = must(json_object());
    AUTO_JSON json_t *mutations = must(json_array());
    struct document document = {.variables = variables, .fragments = fragments, .mutations = mutations};

    tokens_open(&document.tokens, text);
    do
        read_definition(&document);
    while (document.tokens.kind != TOKEN_END);

    AUTO_JSON json_t *fields = list_fields(&document);
    if (!document.tokens.fault)
        return TAKE_POINTER(fields);
    error_set(error, 0, "its document %s", document.tokens.fault);
    return NULL;
}
