/* Showing changes line by line, with nothing that a terminal would act on. */
#pragma once

#include "draft/review/pager.h"
#include "draft/store/trees.h"

int patch_print(const struct pager *pager, const struct draft *draft, const struct comparison *comparison,
                struct error *error);
