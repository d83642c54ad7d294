/* Finds the command, parses its options and runs it. Nothing else exits. */
#include <locale.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/parser.h"

/* A static build names the libraries that it holds, and their licences. */
#ifndef CPUWHY_BUNDLED
#define CPUWHY_BUNDLED ""
#endif

/* A program that is given without -- is taken for a trace, and fails as one. */
static bool suggest_running(const struct command *command, const char *file, struct error *error)
{
    struct stat status;
    if (file && *error->message && command->groups & OPTIONS_TRACE && stat(file, &status) == 0 &&
        S_ISREG(status.st_mode) && status.st_mode & S_IXUSR) {
        size_t length = strlen(error->message);
        snprintf(error->message + length, sizeof(error->message) - length,
                 "; if it is a program to run, write -- before it");
    }
    return false;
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
        if (!command && (options->help || access(*words, F_OK) != 0))
            return error_usage(error,
                               "'%s' is not a command or a file; `cpuwhy --help` lists the "
                               "commands, and a program to run goes after --",
                               *words);
        named = command;
        words += named;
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
    else if (!command->run(options, status, error))
        return suggest_running(command, options->file_operand, error);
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
