#include "agentctl/network/policy_lines.h"

#include "lib/base/text.h"

#define BREAKS "\r\n"
#define BLANKS " \t"

static const char *next_line(const char *line)
{
    const char *end = line + strcspn(line, BREAKS);
    return end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
}

static const char *find_line(const char *text, unsigned number)
{
    while (--number)
        text = next_line(text);
    return text;
}

static const char *line_break_of(const char *text)
{
    const char *first = text + strcspn(text, BREAKS);
    return starts_with(first, "\r\n") ? "\r\n" : *first == '\r' ? "\r" : "\n";
}

char *policy_insert_after(const char *text, unsigned line, const char *addition)
{
    const char *start = find_line(text, line), *end = start + strcspn(start, BREAKS);
    const char *line_break = line_break_of(text);

    return text_format("%.*s%s%.*s%s%s", (int)(end - text), text, line_break, (int)strspn(start, BLANKS),
                       start, addition, *end ? end : line_break);
}

char *policy_prepend(const char *text, const char *section, const char *addition)
{
    const int mark = starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    const char *line_break = line_break_of(text);

    return text_format("%.*s[%s]%s%s%s%s%s", mark, text, section, line_break, addition, line_break,
                       text[mark] ? line_break : "", text + mark);
}

char *policy_append(const char *text, const char *section, const char *addition)
{
    const char *line_break = line_break_of(text);
    const bool is_unfinished = *text && !strchr(BREAKS, text[strlen(text) - 1]);

    return text_format("%s%s%s[%s]%s%s%s", text, is_unfinished ? line_break : "", *text ? line_break : "",
                       section, line_break, addition, line_break);
}

/* With the blanks before it. A line of rules has no quoted ; or #. */
static const char *comment_of(const char *start, const char *end)
{
    for (const char *c = start; c < end; c++) {
        const size_t blanks = strspn(c, BLANKS);
        if (blanks && (c[blanks] == ';' || c[blanks] == '#'))
            return c;
    }
    return end;
}

char *policy_replace_line(const char *text, unsigned line, const char *replacement)
{
    const char *start = find_line(text, line), *end = start + strcspn(start, BREAKS);
    const char *setting = start + strspn(start, BLANKS), *comment = comment_of(setting, end);

    if (*replacement)
        return text_format("%.*s%s%s", (int)(setting - text), text, replacement, comment);
    if (comment < end)
        return text_format("%.*s%s", (int)(setting - text), text, comment + strspn(comment, BLANKS));
    return text_format("%.*s%s", (int)(start - text), text, next_line(start));
}

static bool is_empty_line(const char *line)
{
    return strspn(line, BLANKS) == strcspn(line, BREAKS);
}

static bool is_plain_heading(const char *line)
{
    return line[0] == '[' && strcspn(line, "]" BREAKS) + 1 == strcspn(line, BREAKS);
}

char *policy_drop_empty_section(const char *text, unsigned line)
{
    const char *heading = find_line(text, line), *following = next_line(heading);

    while (*following && is_empty_line(following))
        following = next_line(following);
    if (!is_plain_heading(heading) || (*following && *following != '['))
        return text_copy(text);

    /* The empty line before it parts the sections that are left, unless it would end the file. */
    if (!*following && line > 1 && is_empty_line(find_line(text, line - 1)))
        heading = find_line(text, line - 1);
    return text_format("%.*s%s", (int)(heading - text), text, following);
}
