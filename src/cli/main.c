/* Finds the command, parses its options and runs it. Nothing else exits. */
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/parser.h"

/* A static build names the libraries that it holds, and their licences. */
#ifndef CPUWHY_BUNDLED
#define CPUWHY_BUNDLED ""
#endif

static bool not_a_command(const char *word, struct error *error)
{
    if (access(word, F_OK) == 0)
        return error_usage(
            error, "'%s' is not a command; read a trace with -i %s, or run a program with -- %s",
            word, word, word);
    return error_usage(
        error,
        "'%s' is not a command; `cpuwhy --help` lists them, and a program to run goes after --",
        word);
}

static bool check_operands(const struct command *command, const struct options *options,
                           struct error *error)
{
    if (options->operand_count <= command->most_operands)
        return true;
    const char *word = options->operands[command->most_operands];
    if (command_find(word))
        return error_usage(error, "the command goes first, as in `cpuwhy %s OPTIONS`", word);
    return error_usage(error,
                       "%s does not expect '%s'; a file goes after -i, and a program after --",
                       command->name, word);
}

static bool run(char **argv, struct options *options, int *status, struct error *error)
{
    const struct command *command = argv[0] ? command_find(basename(argv[0])) : NULL;
    char **words = argv + (argv[0] != NULL);
    bool named = command && command->answers_to_link;
    if (!named && *words && strcmp(*words, "help") == 0) {
        options->help = true;
        words++;
    }
    if (!named && *words && **words != '-') {
        command = command_find(*words);
        if (!command)
            return not_a_command(*words, error);
        named = true;
        words++;
    }
    if (!named)
        command = &command_explain;

    if (!parser_run(options, command, words, error))
        return false;
    if (options->version)
        puts("cpuwhy " CPUWHY_VERSION CPUWHY_BUNDLED);
    else if (options->help && named)
        help_print_command(command);
    else if (options->help)
        help_print_overview();
    else if (!check_operands(command, options, error) || !command->run(options, status, error))
        return false;
    return cli_flush(stdout, "the result", error);
}

int main(int argc, char **argv)
{
    struct options options = {0};
    struct error error;
    int status = STATUS_DONE;
    setlocale(LC_CTYPE, "C.UTF-8");
    setvbuf(stderr, NULL, _IOLBF, 0);
    /* A write that fails is reported like any other failure. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    if (!run(argv, &options, &status, &error)) {
        if (*error.message)
            cli_say(error.message);
        status = error.usage ? STATUS_USAGE : STATUS_FAILED;
    }
    options_free(&options);
    return status;
}
