#include "cli/help.h"

#include "cli/parser.h"

void help_print_overview(void)
{
    puts("Usage: cpuwhy [COMMAND] [OPTIONS] [-- PROGRAM ARGS...]\n\n"
         "Tells where CPU time went, why threads waited, and whether top is right.\n\n"
         "Commands:");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-10s %s\n", (*command)->name, (*command)->summary);
    printf("\nOptions of %s, the default; `cpuwhy COMMAND --help` shows those of another:\n",
           command_explain.name);
    parser_print_help(stdout, &command_explain);
}

static void print_column(const struct column *column, int indent)
{
    if (column->key)
        printf("%*s%-*s %s\n", indent, "", 25 - indent, column->key, column->help);
    else
        printf("%*s%-*s %s; text only\n", indent, "", 25 - indent, column->heading, column->help);
}

void help_print_command(const struct command *command)
{
    printf("Usage: cpuwhy %s [OPTIONS]%s%s%s\n\n%s: %s.\n\nOptions:\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "",
           command->groups & OPTIONS_TRACE ? " [-- PROGRAM ARGS...]" : "", command->name,
           command->summary);
    parser_print_help(stdout, command);
    if (!command->columns)
        return;
    puts("\nFields:");
    column_each (column, command->columns) {
        print_column(column, 2);
        if (column->columns)
            column_each (nested, column->columns)
                print_column(nested, 4);
    }
}
