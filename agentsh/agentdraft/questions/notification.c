/* By the Desktop Notifications Specification. There is no default action, so only a button answers. */
#include "agentdraft/questions/question.h"

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <systemd/sd-bus.h>

#define INTERFACE "org.freedesktop.Notifications"
#define OBJECT "/org/freedesktop/Notifications"
#define CALL_USEC UINT64_C(2000000)
#define NEVER_EXPIRES 0
#define CRITICAL 2        /* which stays on the screen */
#define SUMMARY_TARGET 44 /* a desktop may cut a longer one short, and the end of a name says whose it is */

#define AUTO_BUS CLEANUP(sd_bus_flush_close_unrefp) sd_bus
#define AUTO_MESSAGE CLEANUP(sd_bus_message_unrefp) sd_bus_message

struct notification {
    const char *server;
    uint32_t id;
    int answer; /* -1 while it is open */
};

/* NULL unless the desktop can show buttons. */
static sd_bus *open_desktop(void)
{
    AUTO_BUS *bus = NULL;
    AUTO_MESSAGE *reply = NULL;
    const char *capability = NULL;

    if (sd_bus_open_user(&bus) < 0 || sd_bus_set_method_call_timeout(bus, CALL_USEC) < 0 ||
        sd_bus_call_method(bus, INTERFACE, OBJECT, INTERFACE, "GetCapabilities", NULL, &reply, "") < 0 ||
        sd_bus_message_enter_container(reply, 'a', "s") < 0)
        return NULL;
    while (sd_bus_message_read(reply, "s", &capability) > 0)
        if (equal(capability, "actions"))
            return TAKE_POINTER(bus);
    return NULL;
}

bool notification_is_possible(void)
{
    /* Over ssh the bus is there too, but nobody is at its screen. */
    if (!getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY"))
        return false;
    AUTO_BUS *bus = open_desktop();
    return bus;
}

static int on_signal(sd_bus_message *message, void *data, sd_bus_error *unused)
{
    struct notification *notification = data;
    const char *const sender = sd_bus_message_get_sender(message), *action = "";
    uint32_t id = 0;
    (void)unused;

    if (notification->answer >= 0 || !sender || !equal(sender, notification->server) ||
        sd_bus_message_read(message, "u", &id) <= 0 || id != notification->id)
        return 0;
    if (sd_bus_message_is_signal(message, INTERFACE, "NotificationClosed"))
        notification->answer = ANSWER_NONE;
    if (!sd_bus_message_is_signal(message, INTERFACE, "ActionInvoked") ||
        sd_bus_message_read(message, "s", &action) <= 0)
        return 0;
    for (int answer = 0; answer < ANSWER_NONE; answer++)
        if (equal(action, ANSWER_NAMES[answer]))
            notification->answer = answer;
    return 0;
}

static int show(sd_bus *bus, const struct question *question, sd_bus_message **reply)
{
    const size_t length = strlen(question->target);
    AUTO_FREE char *summary = length > SUMMARY_TARGET
                                  ? text_format("Allow ...%s?", question->target + length - SUMMARY_TARGET)
                                  : text_format("Allow %s?", question->target);
    AUTO_FREE char *body = text_format("%s, in the draft %s, wants to reach %s", question->agent,
                                       question->draft, question->target);

    return sd_bus_call_method(bus, INTERFACE, OBJECT, INTERFACE, "Notify", NULL, reply, "susssasa{sv}i",
                              "agentdraft", 0, "dialog-question", summary, body, 6, ANSWER_NAMES[ANSWER_NO],
                              "No", ANSWER_NAMES[ANSWER_YES], "For this sandbox", ANSWER_NAMES[ANSWER_ALWAYS],
                              "Always", 1, "urgency", "y", CRITICAL, NEVER_EXPIRES);
}

static void await_answer(sd_bus *bus, const struct notification *notification, int ending)
{
    for (int r = 0; notification->answer < 0 && (r = sd_bus_process(bus, NULL)) >= 0;) {
        struct pollfd watched[] = {{sd_bus_get_fd(bus), (short)sd_bus_get_events(bus)}, {ending, POLLIN}};
        if (r == 0 && (poll(watched, ARRAY_SIZE(watched), -1) < 0 || watched[1].revents))
            return;
    }
}

static int ask(sd_bus *bus, const struct question *question, int ending)
{
    struct notification notification = {.server = "", .answer = -1};
    AUTO_MESSAGE *reply = NULL;

    if (sd_bus_match_signal(bus, NULL, NULL, OBJECT, INTERFACE, NULL, on_signal, &notification) < 0 ||
        show(bus, question, &reply) < 0 || sd_bus_message_read(reply, "u", &notification.id) <= 0 ||
        !sd_bus_message_get_sender(reply))
        return -1;
    notification.server = sd_bus_message_get_sender(reply);
    await_answer(bus, &notification, ending);
    sd_bus_call_method(bus, notification.server, OBJECT, INTERFACE, "CloseNotification", NULL, NULL, "u",
                       notification.id);
    return notification.answer;
}

int notification_ask(const struct question *question)
{
    sigset_t signals, former;

    if (!notification_is_possible())
        return -1;
    AUTO_BUS *bus = open_desktop();
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    AUTO_CLOSE int ending = signalfd(-1, &signals, SFD_CLOEXEC);
    if (!bus || ending < 0)
        return -1;

    sigprocmask(SIG_BLOCK, &signals, &former);
    const int answer = ask(bus, question, ending);
    sigprocmask(SIG_SETMASK, &former, NULL);
    return answer;
}
