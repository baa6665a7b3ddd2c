/* Carries a sanitizer's report to tests/sanitize/watch. Linked into the sanitizer build only. */
#pragma once

void report_send(const char *text);
