#include "lib/audit/reading/event_lines.h"

#include "lib/audit/reading/audit_log.h"
#include "lib/audit/spending/charge_json.h"
#include "lib/cli/display.h"
#include "lib/cli/line_text.h"

#include <inttypes.h>

/* Adds that member as one word, after `before`, unless it is absent or empty. */
static void add_member(struct strings *parts, const char *before, json_t *record, const char *key)
{
    AUTO_FREE char *word = quoted(member_text(record, key));
    if (*member_text(record, key))
        strings_addf(parts, "%s%s", before, word);
}

/* The same for a member that is agentsh's own words. */
static void add_phrase(struct strings *parts, const char *before, json_t *record, const char *key)
{
    AUTO_FREE char *phrase = printable(member_text(record, key));
    if (*phrase)
        strings_addf(parts, "%s%s", before, phrase);
}

static void add_taken(struct strings *parts, const char *before, char *text)
{
    strings_addf(parts, "%s%s", before, text);
    free(text);
}

static char *joined(void (*describe)(struct strings *parts, json_t *record), json_t *record)
{
    CLEANUP(strings_free) struct strings parts = {0};
    describe(&parts, record);
    return strings_join(&parts, "");
}

char *event_host(json_t *record)
{
    const char *host = member_text(record, "host");
    AUTO_FREE char *shown = *host ? quoted(host) : text_copy("(other)");
    const uint64_t port = member_number(record, "port");
    return port ? text_format("%s:%" PRIu64, shown, port) : TAKE_POINTER(shown);
}

static void describe_start(struct strings *parts, json_t *record)
{
    add_member(parts, "", record, "service");
    add_member(parts, " by ", record, "user");
    add_member(parts, " from ", record, "remote_host");
    add_member(parts, " in the draft ", record, "draft");
    if (member_flag(record, "chore"))
        strings_add(parts, " (a chore)");
}

static void describe_end(struct strings *parts, json_t *record)
{
    const bool has_status = member_value(record, "exit_status");

    if (!has_status || !equal(member_text(record, "reason"), "logout"))
        add_phrase(parts, "", record, "reason");
    if (has_status)
        strings_addf(parts, "%sexit status %" PRIu64, parts->count ? ", " : "",
                     member_number(record, "exit_status"));
    add_taken(parts, " after ", rounded_duration(member_number(record, "milliseconds")));
    if (member_value(record, "cpu_milliseconds"))
        add_taken(parts, ", CPU ", rounded_duration(member_number(record, "cpu_milliseconds")));
    if (member_number(record, "peak_memory_bytes"))
        add_taken(parts, ", peak memory ", rounded_size(member_number(record, "peak_memory_bytes")));
    if (member_number(record, "lost_records"))
        strings_addf(parts, ", %" PRIu64 " records lost", member_number(record, "lost_records"));
}

char *event_way_in(json_t *start)
{
    return joined(describe_start, start);
}

char *event_ending(json_t *end)
{
    return joined(describe_end, end);
}

static void describe_command(struct strings *parts, json_t *record)
{
    json_t *arguments = member_value(record, "arguments");
    add_taken(parts, item_count(arguments) ? "agentsh " : "agentsh", quoted_words(arguments, 0));
}

/* It leads with the kernel's word: the first argument is whatever the caller likes. */
static void describe_program(struct strings *parts, json_t *record)
{
    json_t *arguments = member_value(record, "arguments");

    add_member(parts, "", record, "program");
    if (member_flag(record, "deleted"))
        strings_add(parts, " (deleted)");
    if (member_flag(record, "nested"))
        strings_add(parts, " (nested)");
    if (member_flag(record, "truncated"))
        strings_add(parts, " (cut)");
    if (item_count(arguments) > 1)
        add_taken(parts, " ", quoted_words(arguments, 1));
}

static void describe_tool(struct strings *parts, json_t *record)
{
    add_member(parts, "", record, "tool");
    if (!equal(member_text(record, "outcome"), "ok")) {
        add_member(parts, " (", record, "outcome");
        strings_add(parts, ")");
    }
    add_member(parts, " ", record, *member_text(record, "command") ? "command" : "path");
    add_member(parts, " to ", record, "destination");
}

static void describe_connection(struct strings *parts, json_t *record)
{
    add_taken(parts, "", event_host(record));
    if (!equal(member_text(record, "reason"), "rule"))
        add_phrase(parts, ": ", record, "reason");
}

static void describe_answer(struct strings *parts, json_t *record)
{
    add_taken(parts, "", event_host(record));
    add_member(parts, ": ", record, "answer");
    add_member(parts, ", by ", record, "by");
}

static void describe_request(struct strings *parts, json_t *record)
{
    add_member(parts, "", record, "service");
    strings_addf(parts, " %" PRIu64, member_number(record, "status"));
    add_member(parts, " ", record, "method");
    add_member(parts, " ", record, "path");
    if (!equal(member_text(record, "reason"), "rule"))
        add_phrase(parts, ": ", record, "reason");
    if (member_value(record, "needs"))
        add_member(parts, " ", record, "needs");
    if (member_value(record, "cost")) {
        const struct charge charge = charge_from(record);
        add_member(parts, ", ", record, "model");
        add_taken(parts, ", ", charge_text(&charge));
    }
}

static void describe_alteration(struct strings *parts, json_t *record)
{
    add_member(parts, "", record, "host");
    strings_addf(parts, ":%" PRIu64, member_number(record, "port"));
    add_phrase(parts, ": ", record, "what");
}

static void describe_traffic(struct strings *parts, json_t *record)
{
    add_taken(parts, "", event_host(record));
    add_taken(parts, ": sent ", rounded_bytes(member_number(record, "sent_bytes")));
    add_taken(parts, ", received ", rounded_bytes(member_number(record, "received_bytes")));
}

static void describe_syscall(struct strings *parts, json_t *record)
{
    add_member(parts, "", record, "syscall");
    add_member(parts, *member_text(record, "syscall") ? " by " : "", record, "program");
    if (equal(member_text(record, "action"), "kill"))
        strings_add(parts, ", which was killed");
}

static void describe_reason(struct strings *parts, json_t *record)
{
    add_phrase(parts, "", record, "reason");
}

static void describe_volume(struct strings *parts, json_t *record)
{
    add_member(parts, "the volume, ", record, "type");
}

static void describe_limit(struct strings *parts, json_t *record)
{
    add_member(parts, "", record, "limit");
    if (member_number(record, "count") > 1)
        strings_addf(parts, ", %" PRIu64 " times", member_number(record, "count"));
}

static void describe_dropped(struct strings *parts, json_t *record)
{
    strings_addf(parts, "%" PRIu64, member_number(record, "count"));
    if (equal(member_text(record, "cause"), "lost"))
        add_member(parts, " records, which couldn't be written, of ", record, "kind");
    else
        add_member(parts, " records, over the budget for ", record, "kind");
}

static void describe_unwritable(struct strings *parts, json_t *record)
{
    const char *cause = member_text(record, "cause");

    if (equal(cause, "error"))
        strings_add(parts, "the workspace is read-only after an error");
    else if (equal(cause, "host disk"))
        strings_add(parts, "the host's disk is full");
    else
        add_phrase(parts, "the workspace is out of ", record, "cause");
}

char *event_describe(json_t *record, const char **verb)
{
    static void (*const describers[EVENT_COUNT])(struct strings * parts, json_t * record) = {
#define EVENT(constant, name, verb, describe, meaning) describe,
#include "lib/audit/events/event_table.h"
#undef EVENT
    };
    const enum audit_event event = event_of(record);

    if (event == EVENT_UNKNOWN) {
        AUTO_FREE char *text = json_compact(record);
        *verb = "event";
        return printable(text);
    }
    *verb = audit_events[event].verb;
    return joined(describers[event], record);
}

static void describe_cure(struct strings *parts, json_t *remedy)
{
    json_t *add = member_value(remedy, "add");

    FOR_EACH_ITEM (setting, member_value(remedy, "remove")) {
        add_member(parts, parts->count ? ", remove " : "remove ", setting, "line");
        add_phrase(parts, " at ", setting, "origin");
    }
    if (*member_text(remedy, "command")) {
        add_phrase(parts, parts->count ? ", " : "", remedy, "command");
    } else if (add) {
        add_phrase(parts, parts->count ? ", add [" : "add [", add, "section");
        add_phrase(parts, "] ", add, "line");
    }
    if (*member_text(remedy, "note")) {
        const bool is_aside = parts->count;
        add_phrase(parts, is_aside ? " (" : "", remedy, "note");
        strings_add(parts, is_aside ? ")" : "");
    }
}

char *remedy_cure(json_t *remedy)
{
    return joined(describe_cure, remedy);
}
