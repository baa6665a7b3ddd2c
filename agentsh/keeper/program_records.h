/* From what the kernel says of a program to the audit log. */
#pragma once

#include "recorder/events.h"

void program_record(const struct program_event *event);
