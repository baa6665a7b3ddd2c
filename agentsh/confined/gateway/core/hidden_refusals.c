#include "confined/gateway/core/hidden_refusals.h"

#include "confined/gateway/core/holds.h"
#include "confined/gateway/core/rulebook.h"
#include "lib/base/deadline.h"

#define LINES_MAX 5 /* in any period */
#define PERIOD_MS 60000
#define HTTP_BAD_GATEWAY 502

/*
 * Patterns for User-Agent, which network/client_differences.bats keeps true. The agents themselves and
 * browsers are missing on purpose: what they fetch unasked would put lines across their screens.
 */
static const char hide_status_line[] = "curl/* git/* cargo* uv/* yarn/* grpc-*";
static const char hide_answer[] =
    "cargo* *git2* uv/* pip/* aws-cli/* skopeo/* GitHub?CLI* npm/* pnpm/* yarn/*";

bool client_hides_status_line(const char *head, size_t size)
{
    static const char field[] = "\nUser-Agent: ";
    AUTO_FREE char *text = must(strndup(head, size));

    const char *client = strcasestr(text, field);
    if (client)
        return name_matches(hide_status_line, client + strlen(field));
    /* Python, and so pip and aws, sends neither. The agents that run on Node.js send this one. */
    return !strcasestr(text, "Connection:");
}

bool client_hides_answer(const char *client, const char *method)
{
    if (!client || !method)
        return false;
    /* git shows the answer to its first request alone. */
    if (starts_with(client, "git/") && !equal(method, "GET"))
        return true;
    return name_matches(hide_answer, client);
}

static void tell_once(const char *line)
{
    static struct told {
        char *line;
        int64_t at_ms;
    } recent[LINES_MAX];
    struct told *unused = NULL;

    FOR_EACH (told, recent) {
        if (!told->line || now_ms() - told->at_ms >= PERIOD_MS)
            unused = told;
        else if (equal(told->line, line))
            return;
    }
    if (!unused)
        return;
    free(unused->line);
    *unused = (struct told){text_copy(line), now_ms()};
    notice_await(report_notice(line));
}

void tell_of_refused_request(const struct endpoint *target, const struct refusal *refusal)
{
    if (refusal->status == HTTP_BAD_GATEWAY) /* the server's failure, which is no refusal */
        return;
    AUTO_FREE char *line = text_format("%s: %s", target->host, refusal->why.text);
    tell_once(line);
}

void tell_of_refused_host(const struct endpoint *target, const struct refusal *refusal)
{
    if (target->host[0] && access_reach(&rulebook.access, target) != REACH_DENIED)
        tell_of_refused_request(target, refusal);
}
