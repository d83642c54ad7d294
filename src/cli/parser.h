/* Reads a command's words, and lists its options. Both come from the tables of options. */
#pragma once

#include "cli/command.h"

/* `argv` starts after the command's name. Operands beyond MOST_OPERANDS + 1 are counted only. */
bool parser_run(struct options *options, const struct command *command, char **argv,
                struct error *error);
void parser_print_help(FILE *out, const struct command *command);
