/* The state that makes an account an agent, and what is kept to undo it. Each change can be repeated. */
#pragma once

#include "lib/base/account.h"

/* One-line files, at ACCOUNTS_DIR/NAME.KIND. */
#define RECORD_REMOVED "removed" /* the keeper refuses every login; holds the former expiry date */
#define RECORD_SHELL "shell"     /* the former login shell */
#define RECORD_HOME "home"       /* a home that agent_make_home() made */

/* 1 if the agent group in the local /etc/group lists the name, or its shell is agentsh, else 0. */
int agent_listed(const char *name, struct error *error);
/* Always fails, and suggests the agent that may have been meant. */
int not_an_agent(const char *name, struct error *error);
int require_agent(const char *name, struct error *error);
int require_root_and_agent(const char *name, struct error *error);
/* Whether the name is in the local /etc/passwd, and not only in a directory service. */
bool account_is_local(const char *name);
bool agent_removed(const char *name);
bool agent_has_records(const char *name);
/* The home that agent_make_home() made under that name, for the caller to free, or NULL. */
char *agent_recorded_home(const char *name);
/* Whether agent_make_home() made its home, which was then root's. */
bool agent_home_made(const struct account *account);

/* Makes an account that is an agent from its first moment, and has no home yet. */
int agent_create(const char *name, struct error *error);
/* Does nothing to a member. */
int agent_join_group(const char *name, struct error *error);
/* Joins the group first, so that a failure in the rest leaves the account confined. */
int agent_confine(const struct account *account, struct error *error);
/* Makes the home, as root's, if it is missing. */
int agent_make_home(const struct account *account, struct error *error);
/* For an account that was no agent: a home that isn't root's is not the one made for an earlier namesake. */
int agent_forget_foreign_home(const struct account *account, struct error *error);

/* Bars every login, and lifts that again. */
int agent_bar(const char *name, struct error *error);
int agent_unbar(const char *name, struct error *error);

/* Makes a barred agent an ordinary account. Shell and group go last, so that it can be retried. */
int agent_release(const struct account *account, struct error *error);
/* The same for a member of the group whose account is gone. */
int agent_forget(const char *name, struct error *error);
