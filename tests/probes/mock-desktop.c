/*
 * mock-desktop LOG: a notification server on the user's bus, after the Desktop Notifications Specification.
 * It logs each call. A test presses a button by calling Press with the action's key.
 */
#include <stdio.h>
#include <string.h>
#include <systemd/sd-bus.h>

#define NAME "org.freedesktop.Notifications"
#define OBJECT "/org/freedesktop/Notifications"

static uint32_t last_id;

static int notify(sd_bus_message *call)
{
    const char *program, *icon, *summary, *body, *word;
    uint32_t replaces;

    if (!sd_bus_message_has_signature(call, "susssasa{sv}i") ||
        sd_bus_message_read(call, "susss", &program, &replaces, &icon, &summary, &body) < 0 ||
        sd_bus_message_enter_container(call, 'a', "s") < 0)
        return -1;
    printf("shown %u: %s|%s", ++last_id, summary, body);
    while (sd_bus_message_read(call, "s", &word) > 0)
        printf("|%s", word);
    putchar('\n');
    return sd_bus_reply_method_return(call, "u", last_id);
}

static int on_call(sd_bus_message *call, void *bus, sd_bus_error *error)
{
    const char *action;
    uint32_t id;
    (void)error;

    if (sd_bus_message_is_method_call(call, NAME, "GetCapabilities"))
        return sd_bus_reply_method_return(call, "as", 2, "body", "actions");
    if (sd_bus_message_is_method_call(call, NAME, "Notify"))
        return notify(call);
    if (sd_bus_message_is_method_call(call, NAME, "CloseNotification") &&
        sd_bus_message_read(call, "u", &id) > 0)
        printf("closed %u\n", id);
    else if (sd_bus_message_is_method_call(call, NAME, "Press") &&
             sd_bus_message_read(call, "s", &action) > 0)
        sd_bus_emit_signal(bus, OBJECT, NAME, "ActionInvoked", "us", last_id, action);
    else
        return 0;
    return sd_bus_reply_method_return(call, "");
}

int main(int argc, char **argv)
{
    sd_bus *bus = NULL;

    if (argc != 2 || !freopen(argv[1], "a", stdout) || sd_bus_open_user(&bus) < 0 ||
        sd_bus_add_object(bus, NULL, OBJECT, on_call, bus) < 0 || sd_bus_request_name(bus, NAME, 0) < 0)
        return 1;
    setlinebuf(stdout);
    puts("ready");
    for (int r; (r = sd_bus_process(bus, NULL)) >= 0;)
        if (r == 0)
            sd_bus_wait(bus, UINT64_MAX);
    return 0;
}
