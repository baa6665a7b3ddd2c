/* Sessions wait on the keeper, so the kernel wakes one that was stopped, and kills one that is stuck. */
#include "keeper/keeper.h"

#include <signal.h>
#include <time.h>

static struct {
    int signal;
    time_t seconds;
    timer_t timer;
} alarms[] = {
    {SIGCONT, 5}, {SIGKILL, 300}, /* far beyond any deadline of ours, as writing back a volume has none */
};

int watchdog_start(struct error *error)
{
    FOR_EACH (entry, alarms) {
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = entry->signal};
        if (timer_create(CLOCK_MONOTONIC, &event, &entry->timer) < 0)
            return fail_errno(error, "the keeper can't start its watchdog");
    }
    return 0;
}

void watchdog_feed(void)
{
    FOR_EACH (entry, alarms)
        if (timer_settime(entry->timer, 0, &(struct itimerspec){.it_value.tv_sec = entry->seconds}, NULL) < 0)
            abort();
}
