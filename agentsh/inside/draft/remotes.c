#include "inside/draft/remotes.h"

#include "lib/base/json.h"

#include <fcntl.h>

#define INFO_BYTES_MAX (16 << 20)

static void add_urls(const json_t *service, struct strings *urls)
{
    FOR_EACH_ITEM (site, member_value(service, "url"))
        FOR_EACH_ITEM (line, member_value(service, "push")) {
            const char *const url = item_text(site), *const path = item_text(line);
            const bool has_slash = name_matches("*/", url);
            strings_addf(urls, "%s%.*s.git", url, (int)strcspn(path + has_slash, " "), path + has_slash);
        }
}

int request_remotes(struct side *side, char *const words[], struct error *error)
{
    AUTO_BYTES text = {0};
    AUTO_STRINGS urls = {0};
    (void)side, (void)words;

    int r = read_file_at(AT_FDCWD, SANDBOX_INFO_JSON, INFO_BYTES_MAX, &text);
    if (r < 0)
        return fail_with(error, r, "can't read " SANDBOX_INFO_JSON);
    AUTO_JSON json_t *info = json_parse(text.data);
    FOR_EACH_ITEM (service, member_value(member_value(info, "network"), "services"))
        add_urls(service, &urls);

    r = reply(error, "ok");
    return r < 0 ? r : reply_list(&urls, error);
}
