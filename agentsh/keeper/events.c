/*
 * libevent, with ownership of fds. A keeper that can't watch something can't keep its promises, and aborts.
 */
#include "keeper/keeper.h"

struct event *watch_fd(int fd, event_callback_fn callback, void *data)
{
    struct event *event = must(event_new(keeper.events, fd, EV_READ | EV_PERSIST, callback, data));
    return must(event_add(event, NULL) < 0 ? NULL : event);
}

struct event *timer_new(event_callback_fn callback, void *data)
{
    return must(evtimer_new(keeper.events, callback, data));
}

void timer_set(struct event *timer, uint64_t milliseconds)
{
    const struct timeval delay = {(time_t)(milliseconds / 1000), (suseconds_t)(milliseconds % 1000 * 1000)};
    must(evtimer_add(timer, &delay) < 0 ? NULL : timer);
}

void event_drop(struct event **event)
{
    if (!*event)
        return;
    AUTO_CLOSE int fd = event_get_fd(*event);
    event_free(TAKE_POINTER(*event));
}
