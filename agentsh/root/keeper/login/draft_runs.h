/* Holds a draft's sandbox to the terms that its logins have brought: see lib/base/run_terms.h. */
#pragma once

#include "root/keeper/session/sessions.h"

/* Before a sandbox is chosen for the login. */
void draft_run_clear_way(const struct session *session, const struct draft_place *place);
/* Just before the login is admitted to its sandbox. */
int draft_run_begin(const struct session *session, struct error *error);
/* Fails if that plan's rules would take a running draft out of reach of its budget. */
int draft_runs_check_reload(const struct kept_plan *plan, struct error *error);
/* Ends the onlookers that have nothing left to look at. */
void draft_runs_review(void);
