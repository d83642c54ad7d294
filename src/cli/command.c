#include "cli/command.h"

#define LIST_COMMAND(name) &command_##name,

const struct command *const commands[] = {EACH_COMMAND(LIST_COMMAND) NULL};

const struct command *command_find(const char *name)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}
