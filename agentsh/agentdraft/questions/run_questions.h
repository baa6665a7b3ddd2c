/* Brings a run's questions, under [network] ask, to the person's tmux or desktop. */
#pragma once

#include "agentdraft/agent/agent_login.h"

/*
 * Leaves a process that does so until the fd that this returns is closed. Returns -1 where there is nothing
 * to ask, or no way to ask it: the agent is then refused at once, unless agentctl approve is running.
 */
int asking_begin(const struct login *login);
/* From now on it lasts as long as that process instead. Takes -1 too. */
void asking_follow(int asking, pid_t login);
