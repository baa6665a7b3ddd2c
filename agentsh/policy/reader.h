/* INI text to settings. */
#pragma once

#include "policy/plan.h"

/* Merges the text into plan->settings. Every value is checked, even one that a later line replaces. */
int settings_read(const struct policy_text *text, const char *account, struct plan *plan,
                  struct error *error);
