/* The subcommands. Each gets its own name as argv[0], and returns the exit status. main.c lists them. */
#pragma once

#include <stdio.h>

int command_enable(int argc, char **argv);
int command_disable(int argc, char **argv);
int command_add(int argc, char **argv);
int command_remove(int argc, char **argv);
int command_presets(int argc, char **argv);
int command_check(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_status(int argc, char **argv);
int command_log(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_summary(int argc, char **argv);
int command_usage(int argc, char **argv);
int command_why(int argc, char **argv);
int command_approve(int argc, char **argv);
int command_allow(int argc, char **argv);
int command_revoke(int argc, char **argv);
int command_allow_push(int argc, char **argv);
int command_revoke_push(int argc, char **argv);
int command_reload(int argc, char **argv);
int command_secret(int argc, char **argv);
void print_secret_help(FILE *stream);
int command_sudoers(int argc, char **argv);
int command_unit(int argc, char **argv);
int command_stop(int argc, char **argv);
int command_finish_upgrade(int argc, char **argv);
int command_debug(int argc, char **argv);
int command_volume(int argc, char **argv);
void print_volume_help(FILE *stream);
