/* What agentdraft and inside/draft/runs agree on. Each login is `agentsh --draft-side run VERB WORD...`. */
#pragma once

#define RUN_SIDE_WORD "run"
#define RUN_GREETING "agentdraft run 1" /* the first line of every verb but attach */
#define RUN_NONE "none"                 /* from wait, in place of an exit status */
#define NO_SUCH_RUN "the draft has had no such detached run; agentdraft run --detach starts one"

#define RUNS_MAX 8 /* detached at once in one draft, numbered from 1 */
#define RUN_OUTPUT_MAX (8 << 20)
#define STATUS_KILLED 137 /* of a run that had no time to say how it ended */
