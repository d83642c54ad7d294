#include "cli/help.h"

#include "cli/parser.h"

static const char *const questions[TOPICS] = {
    [TOPIC_WHY_SLOW] = "Why is it slow, and what would a fix gain?",
    [TOPIC_WHERE_TIME_WENT] = "Where did the CPU time go, and is top right?",
    [TOPIC_WHY_WAITING] = "What do threads wait for, and why are CPUs idle?",
    [TOPIC_WHICH_CODE] = "Which code is hot, and can a profile be believed?",
    [TOPIC_LIKE_PEERS] = "What would bcc's tools or perf sched show?",
    [TOPIC_TO_KEEP] = "How do I keep a trace, or take it to another tool?",
    [TOPIC_TO_MONITOR] = "What happens while nobody is looking?",
    [TOPIC_WHAT_IS_SEEN] = "What can cpuwhy see here?",
};

void help_print_overview(void)
{
    puts("Usage: cpuwhy [COMMAND] [OPTIONS] [FILE | -- PROGRAM ARGS...]\n\n"
         "Tells where CPU time went, why threads waited, and whether top is right. It traces\n"
         "the machine, or a program that it runs, or reads a trace from a file. Start with\n"
         "`sudo cpuwhy`, or with `sudo cpuwhy -p NAME` for one process.");
    for (enum topic topic = 0; topic < TOPICS; topic++) {
        printf("\n%s\n", questions[topic]);
        for (const struct command *const *command = commands; *command; command++)
            if ((*command)->topic == topic)
                printf("  %-10s %s\n", (*command)->name, (*command)->summary);
    }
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

static const char *sources_of(const struct command *command)
{
    if (command->groups & OPTIONS_TRACE)
        return command_takes_input_operand(command) ? " [FILE | -- PROGRAM ARGS...]"
                                                    : " [-- PROGRAM ARGS...]";
    return command_takes_input_operand(command) ? " [FILE]" : "";
}

void help_print_command(const struct command *command)
{
    printf("Usage: cpuwhy %s [OPTIONS]%s%s%s\n\n%s: %s.\n\nOptions:\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "",
           sources_of(command), command->name, command->summary);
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
