/* The commands. Each returns the process's exit status. */
#ifndef BRIM_CLI_COMMANDS_H
#define BRIM_CLI_COMMANDS_H

#include "options.h"

int brim_command_info(options *given);
int brim_command_plan(options *given);
int brim_command_bench(options *given);
int brim_command_occupancy(options *given);
int brim_command_tune(options *given);

#endif
