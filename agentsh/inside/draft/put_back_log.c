#include "inside/draft/put_back_log.h"

const char *after_words(const char *record, int count)
{
    for (; count && strchr(record, ' '); count--)
        record = strchr(record, ' ') + 1;
    return count ? "" : record;
}

/* As "PATH//NUMBER KIND ID", so that they sort by file, and then by time. */
static void sort_by_file(const struct strings *log, struct strings *out)
{
    for (size_t i = 0; i < log->count; i++) {
        const char *const record = log->items[i], *const path = after_words(record, 2);
        if (name_is_safe(path))
            strings_addf(out, "%s//%020zu %.*s", path, i, (int)(path - 1 - record), record);
    }
    names_sort(out);
}

/* Each newer version that git writes makes up for one earlier one, as git stash pop does for git stash. */
static bool is_put_back(const struct strings *events)
{
    AUTO_STRINGS earlier = {0};
    size_t owed = 0;

    FOR_EACH_IN (event, events->items, events->count) {
        const char *const id = after_words(*event, 1);
        if (starts_with(*event, "earlier "))
            strings_add(&earlier, id);
        else if (starts_with(*event, "settled "))
            owed = 0;
        else if (strings_contain(&earlier, id))
            owed++;
        else if (owed)
            owed--;
    }
    return owed > 0;
}

void find_put_back(const struct strings *log, struct strings *out)
{
    AUTO_STRINGS records = {0};

    sort_by_file(log, &records);
    for (size_t i = 0; i < records.count;) {
        const int length = (int)(strstr(records.items[i], "//") - records.items[i]);
        AUTO_FREE char *start = text_format("%.*s//", length, records.items[i]);
        AUTO_STRINGS events = {0};
        for (; i < records.count && starts_with(records.items[i], start); i++)
            strings_add(&events, after_words(records.items[i] + strlen(start), 1));
        if (is_put_back(&events))
            strings_addf(out, "%.*s", length, start);
    }
    names_sort(out);
}
