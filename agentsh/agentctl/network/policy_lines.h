/* Changing single lines of a policy's text, and leaving the rest as it was saved. Everything here is pure. */
#pragma once

/* Lines count from 1. Each function returns a new text, for the caller to free. */
char *policy_insert_after(const char *text, unsigned line, const char *addition);
char *policy_prepend(const char *text, const char *section, const char *addition);
char *policy_append(const char *text, const char *section, const char *addition);
/* Keeps the line's comment. With an empty `replacement` and no comment, the line goes. */
char *policy_replace_line(const char *text, unsigned line, const char *replacement);
/* Takes out that line if it is a heading with no comment, and nothing is left below it. */
char *policy_drop_empty_section(const char *text, unsigned line);
