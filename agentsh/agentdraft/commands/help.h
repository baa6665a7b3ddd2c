/* What --help says of each option, for the commands that have many. agentdraft(1) has the details. */
#pragma once

#include <stdio.h>

void print_run_help(FILE *stream);
void print_diff_help(FILE *stream);
void print_apply_help(FILE *stream);
void print_discard_help(FILE *stream);
