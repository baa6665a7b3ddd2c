/* A service's push lines: "/REPOSITORY REFS...". Everything here is pure. */
#pragma once

#include "lib/policy/policy.h"

#define PUSH_PATH "/git-receive-pack"
#define USUAL_REFS "refs/heads/agent/*"

/* Whether a server could take it for a push. `readings` is from path_readings(). */
bool request_is_push(const char *method, const struct strings *readings);
/*
 * Of the path REPOSITORY[.git]ENDING, for the caller to free. NULL unless it ends so, and a push line could
 * name that repository.
 */
char *repository_before(const char *path, const char *ending);
/* For the caller to free. */
char *push_line_repository(const char *line);

/* Whether git or git-lfs needs that request for a repository that a push line names. */
bool push_lines_need(const struct service *service, const char *method, const char *path);
/* Adds the patterns of the refs that may be pushed there. */
void push_refs_of(const struct service *service, const char *repository, struct strings *out);
bool service_may_push(const struct service *service, const char *repository, const char *ref);
bool service_takes_push_option(const struct service *service, const char *option);

/* By the rules of git check-ref-format, and below refs/. */
bool is_ref_name(const char *name);
/* Whether a ref or an option's name that the agent chose can be printed in a line, and mean only itself. */
bool push_word_is_plain(const char *word);

/* See `check` in struct policy_key. */
int check_push(char *value, struct error *error);
int check_push_option(char *value, struct error *error);
