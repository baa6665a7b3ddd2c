/* Usage: faulty overrun|overflow|leak|none. Commits that fault, with no fd left to report it on. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *volatile block;
static volatile int number = INT_MAX;

int main(int argc, char **argv)
{
    if (argc != 2 || close_range(0, ~0U, 0) < 0)
        return 2;
    /* Several, as a stale copy of the last pointer would hide a leak. */
    for (int i = 0; i < 8; i++) {
        block = malloc(1);
        block[strcmp(argv[1], "overrun") == 0] = 0;
        number += strcmp(argv[1], "overflow") == 0;
        if (strcmp(argv[1], "leak") != 0)
            free(block);
    }
    return 0;
}
