#include "confined/gateway/bodies/fields.h"

#include "confined/gateway/bodies/picking.h"

#include <ctype.h>
#include <sys/param.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define TWO_WAYS "a name in it could be read in two ways"

struct walk {
    const struct api_reader *api;
    const json_t *body;
    struct verdict *verdict;
    struct order *order;
};

static bool walk_objects(const struct walk *walk, int place, const json_t *value);

/* As the laxest server compares names: whatever their case, and without _ and -. */
static bool looks_like(const char *name, const char *word, size_t length)
{
    for (const char *end = word + length;; name++, word++) {
        while (*name == '_' || *name == '-')
            name++;
        while (word < end && *word == '_')
            word++;
        if (!*name || word == end)
            return !*name && word == end;
        if (tolower((unsigned char)*name) != tolower((unsigned char)*word))
            return false;
    }
}

static bool is_snake_case_of(const char *name, const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (isupper((unsigned char)word[i]) && *name++ != '_')
            return false;
        if (*name++ != tolower((unsigned char)word[i]))
            return false;
    }
    return !*name;
}

static bool is_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* Whether the provider is sure to read `name` as that word, which it looks like, and as nothing else. */
static bool is_spelled_as(const struct walk *walk, const json_t *object, const char *name, const char *word,
                          size_t length)
{
    if (strncmp(name, word, length) == 0 && !name[length])
        return true;
    return walk->api->takes_snake_case && is_snake_case_of(name, word, length) &&
           !json_object_getn(object, word, length);
}

/* Sets *out to NULL if there is no rule. */
static bool find_member_rule(const struct walk *walk, int place, const json_t *object, const char *name,
                             const struct rule **out)
{
    const int initial = tolower((unsigned char)name[strspn(name, "_-")]);

    *out = NULL;
    if (!is_ascii(name) || (looks_like(name, "type", strlen("type")) && !equal(name, "type")))
        return verdict_unreadable(walk->verdict, TWO_WAYS);

    FOR_EACH_IN (rule, walk->api->rules, walk->api->rule_count) {
        const char *list = rule->members, *word = NULL;
        if (rule->place != place && rule->place != ANYWHERE)
            continue;
        for (size_t length = 0; words_next(&list, &word, &length);) {
            if (*word == '*')
                *out = rule;
            if (*word != initial || !looks_like(name, word, length))
                continue;
            *out = rule;
            return is_spelled_as(walk, object, name, word, length) ||
                   verdict_unreadable(walk->verdict, TWO_WAYS);
        }
    }
    return true;
}

static bool is_offline(const struct walk *walk, const struct rule *rule, const json_t *object)
{
    const char *path = rule->offline_by;

    if (!path)
        return false;
    return json_is_false(path[0] == '/' ? value_at(walk->body, path + 1) : value_at(object, path));
}

static bool judge_domains(const struct walk *walk, const json_t *domains)
{
    if (!json_array_size(domains))
        return verdict_on_domain(walk->verdict, NULL);
    for (size_t i = 0; i < json_array_size(domains); i++) {
        const char *name = json_string_value(json_array_get(domains, i));
        if (!verdict_on_domain(walk->verdict, name ? name : ""))
            return false;
    }
    return true;
}

static bool is_spared_costs(const struct rule *rule, const json_t *object)
{
    const char *text = rule->costs_unless ? string_at(object, rule->costs_unless) : "";
    return rule->costs_unless_is ? equal(text, rule->costs_unless_is) : *text != '\0';
}

/* What a rule asks of the policy. `name` is the member or the type that met it, in `object`. */
static bool judge_needs(const struct walk *walk, const struct rule *rule, const json_t *object,
                        const char *name)
{
    if (!is_spared_costs(rule, object))
        walk->order->costs |= rule->costs;
    walk->order->images += (rule->costs & COSTS_IMAGE) != 0;

    if (rule->needs_own_name && !verdict_on_hosted(walk->verdict, name, name))
        return false;
    if (rule->opens_pages && !is_offline(walk, rule, object))
        return verdict_on_hosted(walk->verdict, HOSTED_FETCH, name) &&
               judge_domains(walk, rule->kept_within ? value_at(object, rule->kept_within) : NULL);
    return !rule->hosted || verdict_on_hosted(walk->verdict, rule->hosted, name);
}

static bool judge_url(const struct walk *walk, const char *url, const char *name)
{
    return verdict_on_hosted(walk->verdict, HOSTED_URL, name) && verdict_on_url(walk->verdict, "GET", url);
}

static bool begins_as_url(const char *text)
{
    text += strspn(text, " \t\r\n");
    const size_t scheme = strspn(text, LETTERS DIGITS "+.-");
    return scheme && starts_with(text + scheme, "://");
}

/* A field that is newer than the rules may well be one that the provider fetches. */
static bool walk_unknown(const struct walk *walk, const json_t *value, const char *name)
{
    const char *key = NULL;
    json_t *member = NULL;

    if (json_is_string(value) && begins_as_url(json_string_value(value)))
        return judge_url(walk, json_string_value(value), name);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!walk_unknown(walk, json_array_get(value, i), name))
            return false;
    json_object_foreach((json_t *)value, key, member) if (!walk_unknown(walk, member, name)) return false;
    return true;
}

bool model_judge(const struct api_reader *api, const char *name, struct verdict *verdict, struct order *order)
{
    if (strlen(name) >= sizeof(order->model) || name[strspn(name, LETTERS DIGITS "._-:/@[]")])
        return verdict_unreadable(verdict, "the model's name is not a plain word of up to %zu characters",
                                  sizeof(order->model) - 1);
    for (size_t i = 0; i <= strlen(name); i++)
        order->model[i] = (char)tolower((unsigned char)name[i]);

    if (!words_match(api->fetching_models, order->model))
        return true;
    order->costs |= COSTS_OPEN_ENDED;
    return verdict_on_hosted(verdict, HOSTED_FETCH, name) && verdict_on_domain(verdict, NULL);
}

static enum tier tier_of(const char *name)
{
    if (words_contain("auto default standard flex unspecified", name))
        return TIER_STANDARD;
    return words_contain("fast priority", name) ? TIER_FAST : TIER_UNKNOWN;
}

/* An id such as turn0search1 is of a page that a search has found. */
static bool judge_page(const struct walk *walk, const struct rule *rule, const char *page, const char *name)
{
    if (!starts_with(page, "turn") || page[strspn(page, LETTERS DIGITS)])
        return judge_url(walk, page, name);
    return is_offline(walk, rule, NULL) ||
           (verdict_on_hosted(walk->verdict, HOSTED_FETCH, name) && verdict_on_domain(walk->verdict, NULL));
}

static bool read_text(const struct walk *walk, const struct rule *rule, const json_t *value, const char *name)
{
    const char *text = json_string_value(value);

    if (!text)
        return verdict_unreadable(walk->verdict, "its \"%s\" is not a string", name);
    switch (rule->reading) {
    case READ_URL:
        return starts_with(text, "data:") || judge_url(walk, text, name);
    case READ_SERVER:
        return verdict_on_url(walk->verdict, "POST", text);
    case READ_PAGE:
        return judge_page(walk, rule, text, name);
    case READ_MODEL:
        return walk->order->is_model_in_path || model_judge(walk->api, text, walk->verdict, walk->order);
    case READ_TIER:
        walk->order->tier = MAX(walk->order->tier, tier_of(text));
        return true;
    case READ_REGION:
        walk->order->is_regional |= !equal(text, "global");
        return true;
    default:
        abort();
    }
}

/* Some servers would take "128" for 128, and a count below one for no limit. */
static bool read_count(const struct walk *walk, const json_t *object, const char *name, uint64_t *most)
{
    uint64_t count = 0;

    if (!count_at(object, name, &count))
        return verdict_unreadable(walk->verdict, "its \"%s\" is not a number of zero or more", name);
    *most = MAX(*most, count);
    return true;
}

static bool read_member(const struct walk *walk, const struct rule *rule, const json_t *object,
                        const char *name)
{
    const json_t *value = json_object_get(object, name);

    switch (rule->reading) {
    case READ_NOTHING:
        return true;
    case READ_OBJECTS:
        return walk_objects(walk, rule->into, value);
    case READ_OBJECT_OR_ID:
        if (json_is_string(value))
            return verdict_on_hosted(walk->verdict, HOSTED_STORED, name);
        return walk_objects(walk, rule->into, value);
    case READ_UNKNOWN:
        return walk_unknown(walk, value, name);
    case READ_DOMAINS:
        return judge_domains(walk, value);
    case READ_MAXIMUM:
        return read_count(walk, object, name, &walk->order->maximum);
    case READ_ANSWERS:
        return read_count(walk, object, name, &walk->order->answers);
    case READ_SEARCHES:
        walk->order->searches += json_array_size(value);
        return true;
    case READ_URL:
        if (rule->into && json_is_object(value))
            return walk_objects(walk, rule->into, value);
        return read_text(walk, rule, value, name);
    case READ_SERVER:
    case READ_PAGE:
    case READ_MODEL:
    case READ_TIER:
    case READ_REGION:
        return read_text(walk, rule, value, name);
    }
    return false;
}

/* Clients write these for what they don't use. An empty object does switch a tool on. */
static bool is_unset(const json_t *value)
{
    return json_is_null(value) || json_is_false(value) || (json_is_array(value) && !json_array_size(value));
}

static bool walk_members(const struct walk *walk, int place, const json_t *object)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach((json_t *)object, name, value)
    {
        const struct rule *rule = NULL;
        if (!find_member_rule(walk, place, object, name, &rule))
            return false;
        if (is_unset(value))
            continue;
        if (!rule && !walk_unknown(walk, value, name))
            return false;
        if (rule && (!judge_needs(walk, rule, object, name) || !read_member(walk, rule, object, name)))
            return false;
    }
    return true;
}

static bool walk_object(const struct walk *walk, int place, const json_t *object)
{
    const json_t *given = json_object_get(object, "type");
    const char *type = !given || json_is_null(given) ? "-" : string_at(object, "type");
    bool has_types = false;

    FOR_EACH_IN (rule, walk->api->rules, walk->api->rule_count) {
        if (rule->place != place || !rule->types)
            continue;
        has_types = true;
        if (words_contain(rule->types, type))
            return judge_needs(walk, rule, object, type) &&
                   walk_members(walk, rule->into ? rule->into : place, object);
    }
    if (!has_types)
        return walk_members(walk, place, object);

    if (equal(type, "-"))
        return verdict_unreadable(walk->verdict, "an object in it lacks its \"type\"");
    walk->order->costs |= COSTS_OPEN_ENDED;
    return verdict_on_hosted(walk->verdict, type, type) && walk_members(walk, place, object);
}

/* Google takes a lone object where a list belongs. */
static bool walk_objects(const struct walk *walk, int place, const json_t *value)
{
    if (json_is_object(value))
        return walk_object(walk, place, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!walk_objects(walk, place, json_array_get(value, i)))
            return false;
    return true;
}

bool fields_judge(const struct api_reader *api, int place, const json_t *body, struct verdict *verdict,
                  struct order *order)
{
    return walk_object(&(struct walk){api, body, verdict, order}, place, body);
}
