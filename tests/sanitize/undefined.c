/* Where a failed check of UBSan lands, in the parts that have no runtime. */
#include "report.h"

#include <errno.h>
#include <stdio.h>

extern const char __ehdr_start[]; /* the linker's name for where this file is loaded */

__attribute__((noreturn)) void report_undefined(void);

void report_undefined(void)
{
    char text[256];

    snprintf(text, sizeof(text), "runtime error: undefined behaviour in %s or its module, at offset %#tx\n",
             program_invocation_name, (const char *)__builtin_return_address(0) - __ehdr_start - 1);
    report_send(text);
    __builtin_trap();
}
