/* The input is a line of /etc/subuid. */
#include "lib/host/id_ranges.h"

#include "fuzz.h"

#include <inttypes.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *line = text_of(data, size);
    struct id_range range, again;

    if (!id_range_parse(line, &range))
        return 0;
    assert(*range.owner && range.first <= UINT32_MAX && range.count <= UINT32_MAX);

    AUTO_FREE char *plain = text_format("%s:%" PRIu64 ":%" PRIu64, range.owner, range.first, range.count);
    assert(id_range_parse(plain, &again));
    assert(equal(again.owner, range.owner) && again.first == range.first && again.count == range.count);
    return 0;
}
