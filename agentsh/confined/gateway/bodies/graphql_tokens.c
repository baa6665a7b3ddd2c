#include "confined/gateway/bodies/graphql_tokens.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS
#define BLOCK_QUOTES "\"\"\""
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void tokens_fail(struct tokens *tokens, const char *fault)
{
    if (!tokens->fault)
        tokens->fault = fault;
    tokens->kind = TOKEN_END;
    tokens->start = "";
    tokens->length = 0;
}

bool token_is(const struct tokens *tokens, const char *text)
{
    return tokens->length == strlen(text) && starts_with(tokens->start, text);
}

/* Whether one server could end a comment or a string there, and another not. */
static bool is_disputed_break(const char *at)
{
    if (*at == '\r')
        return at[1] != '\n';
    return ((unsigned char)*at < ' ' && *at != '\t' && *at != '\n') || starts_with(at, "\xc2\x85") ||
           starts_with(at, "\xe2\x80\xa8") || starts_with(at, "\xe2\x80\xa9");
}

static const char *skip_ignored(const char *at)
{
    for (at += strspn(at, " \t\r\n,"); *at == '#'; at += strspn(at, " \t\r\n,"))
        at = strchrnul(at, '\n');
    return at;
}

/* These return the token's length, or 0 if it is malformed. */
static size_t measure_string(const char *start)
{
    const char *at = start + 1;

    for (; *at != '"'; at++) {
        if (*at == '\\' && at[1] && strchr("\"\\/bfnrtu", at[1]))
            at++;
        else if (!*at || strchr("\\\r\n", *at))
            return 0;
    }
    return (size_t)(at + 1 - start);
}

/* Servers differ on where one ends that has quotes within it, or next to it. */
static size_t measure_block_string(const char *start)
{
    const char *end = strchr(start + strlen(BLOCK_QUOTES), '"');

    if (!end || end[-1] == '\\' || strspn(end, "\"") != strlen(BLOCK_QUOTES))
        return 0;
    return (size_t)(end - start) + strlen(BLOCK_QUOTES);
}

static void take(struct tokens *tokens, enum token_kind kind, size_t length, const char *fault)
{
    tokens->kind = kind;
    tokens->length = length;
    if (!length)
        tokens_fail(tokens, fault);
}

void tokens_next(struct tokens *tokens)
{
    const char *at = skip_ignored(tokens->start + tokens->length);

    tokens->start = at;
    tokens->length = 0;
    if (!*at)
        tokens->kind = TOKEN_END;
    else if (++tokens->count > GRAPHQL_TOKENS_MAX)
        tokens_fail(tokens, "has more than 200,000 tokens");
    else if (starts_with(at, BLOCK_QUOTES))
        take(tokens, TOKEN_STRING, measure_block_string(at),
             "has a block string with a quote in it, or no end; pass that text in a variable");
    else if (*at == '"')
        take(tokens, TOKEN_STRING, measure_string(at), "has a malformed string");
    else if (starts_with(at, "..."))
        take(tokens, TOKEN_PUNCTUATION, strlen("..."), NULL);
    else if (strchr("!$():=@[]{}", *at))
        take(tokens, TOKEN_PUNCTUATION, 1, NULL);
    else if (strchr("-" DIGITS, *at))
        take(tokens, TOKEN_NUMBER, strspn(at, DIGITS "+-.eE"), NULL);
    else
        take(tokens, TOKEN_NAME, strspn(at, NAME_CHARACTERS), "has a character that GraphQL lacks");

    /* Some would read 1e:2 as the number 1 and the name e. */
    const char *end = tokens->start + tokens->length;
    if (tokens->kind == TOKEN_NUMBER && (!strchr(DIGITS, end[-1]) || strspn(end, NAME_CHARACTERS)))
        tokens_fail(tokens, "has a malformed number");
}

void tokens_open(struct tokens *tokens, const char *document)
{
    *tokens = (struct tokens){.start = document};
    if (starts_with(document, BYTE_ORDER_MARK))
        tokens->start += strlen(BYTE_ORDER_MARK);
    for (const char *at = document; *at && !tokens->fault; at++)
        if (is_disputed_break(at))
            tokens_fail(tokens, "has a control character, or a line break other than LF and CRLF");
    tokens_next(tokens);
}
