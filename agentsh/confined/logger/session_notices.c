#include "confined/logger/session_notices.h"

#include "lib/base/cleanup.h"
#include "lib/base/helper.h"
#include "lib/base/message.h"
#include "lib/cli/display.h"

void session_notice_send(struct notice_id id, const char *text)
{
    AUTO_FREE char *line = printable(text);
    struct notice notice = {id};

    snprintf(notice.text, sizeof(notice.text), "%s", line);
    message_send(HELPER_CHANNEL, &(struct message){MESSAGE_NOTICE, &notice, sizeof(notice)});
}
