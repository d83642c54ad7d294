/* getopt_long is not used because it accepts abbreviations, and each one that a script came to rely
 * on would break when an option is added. */
#include "cli/parser.h"

#include <ctype.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/list.h"

struct parser {
    struct options *options;
    const struct command *command;
    char **next;
    const struct option_spec *last; /* the option of the word before, if it had a value */
    const char *ids;                /* of -p or -t, if the first operand is a number after them */
};

static bool parse_size(const char *what, const char *text, int64_t *size, struct error *error)
{
    return (units_parse_size(text, size) && *size > 0) ||
           error_usage(error, "%s takes a size above zero, as in 16M or 2G, not '%s'", what, text);
}

static void *member_of(const struct parser *parser, const struct option_spec *spec)
{
    return (char *)(spec->is_own ? parser->options->flags : parser->options) + spec->offset;
}

static bool set_value(struct parser *parser, const struct option_spec *spec, const char *value,
                      struct error *error)
{
    void *member = member_of(parser, spec);
    const char **text = member;
    AUTO_FREE char *name = memory_printf("--%s", spec->name);
    if (!value)
        value = *parser->next ? *parser->next++ : "";
    AUTO_FREE char *list = spec->type == OPTION_LIST ? list_with_commas(value) : NULL;
    value = list ? strpool_add_text(&parser->options->strings, list) : value;
    parser->last = spec;
    if (!*value)
        return error_usage(error, "%s needs a value: %s %s", name, name, spec->value);

    switch (spec->type) {
    case OPTION_DURATION:
        return options_parse_duration(name, value, member, error);
    case OPTION_COUNT:
        return options_parse_count(name, value, member, error);
    case OPTION_SIZE:
        return parse_size(name, value, member, error);
    default:
        if (spec->type == OPTION_LIST && *text) {
            AUTO_FREE char *joined = memory_printf("%s,%s", *text, value);
            value = strpool_add_text(&parser->options->strings, joined);
        } else if (*text) {
            return error_usage(error, "%s is given twice; give it once", name);
        }
        *text = value;
        return true;
    }
}

static bool unknown(const struct parser *parser, const char *dashes, const char *name,
                    size_t length, struct error *error)
{
    return error_usage(error, "%s has no option %s%.*s; `cpuwhy %s --help` lists its options",
                       parser->command->name, dashes, (int)length, name, parser->command->name);
}

/* The command's option after `spec`, or its first if that is NULL; at the end, NULL. Its own come
 * before the shared ones, and so hide any of the same name or letter. */
static const struct option_spec *next_option(const struct command *command,
                                             const struct option_spec *spec)
{
    if (!spec || !spec->groups) {
        spec = spec ? spec + 1 : command->options;
        if (spec && spec->name)
            return spec;
        spec = option_table;
    } else {
        spec++;
    }
    while (spec->name && !(spec->groups & (command->groups | OPTIONS_ANY)))
        spec++;
    return spec->name ? spec : NULL;
}

static const struct option_spec *find_long(const struct command *command, const char *name,
                                           size_t length)
{
    for (const struct option_spec *spec = NULL; (spec = next_option(command, spec));)
        if (strlen(spec->name) == length && strncmp(spec->name, name, length) == 0)
            return spec;
    return NULL;
}

static const struct option_spec *find_letter(const struct command *command, char letter)
{
    for (const struct option_spec *spec = NULL; letter && (spec = next_option(command, spec));)
        if (spec->letter == letter)
            return spec;
    return NULL;
}

static bool parse_long(struct parser *parser, const char *word, struct error *error)
{
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    const struct option_spec *spec = find_long(parser->command, word, length);
    if (!spec)
        return unknown(parser, "--", word, length, error);
    if (spec->type != OPTION_FLAG)
        return set_value(parser, spec, value, error);
    *(bool *)member_of(parser, spec) = true;
    return !value || error_usage(error, "--%s takes no value; leave out '=%s'", spec->name, value);
}

static bool parse_letters(struct parser *parser, const char *letters, struct error *error)
{
    for (; *letters; letters++) {
        const struct option_spec *spec = find_letter(parser->command, *letters);
        if (!spec)
            return unknown(parser, "-", letters, 1, error);
        if (spec->type != OPTION_FLAG)
            return set_value(parser, spec, letters[1] ? letters + 1 : NULL, error);
        *(bool *)member_of(parser, spec) = true;
    }
    return true;
}

static bool take_program(struct parser *parser, struct error *error)
{
    if (!(parser->command->groups & OPTIONS_TRACE))
        return error_usage(error, "%s runs no program; leave out -- and what follows it",
                           parser->command->name);
    if (!*parser->next)
        return error_usage(error, "-- must be followed by the program to run");
    parser->options->session.program = parser->next;
    return true;
}

/* Where a command has times for operands, a word is one if it reads as one. A mistyped one, such
 * as 5x, is taken for a time too, so that the error says what a time looks like. */
static bool is_file(const struct command *command, const char *word)
{
    int64_t ns = 0;
    if (!command_takes_input_operand(command))
        return false;
    return !command->most_operands || (!units_parse_duration(word, &ns) &&
                                       (!isdigit((unsigned char)*word) || access(word, F_OK) == 0));
}

static const char *advice_on_operands(const struct command *command)
{
    if (command->file_operand == FILE_NEEDS_OPTION)
        return "the file to write goes after -o, one to read after -i, and a program after --";
    if (command_takes_input_operand(command) && command->groups & OPTIONS_TRACE)
        return "it reads one file, and a program to run goes after --";
    return "--help shows what it takes";
}

/* What `-p $(pidof x)` leaves as words of their own belongs to the list, unless the command has
 * another use for a number. */
static bool take_operand(struct parser *parser, const struct option_spec *before, const char *word,
                         struct error *error)
{
    struct options *options = parser->options;
    const struct command *command = parser->command;
    const char *const *list = before ? member_of(parser, before) : NULL;
    bool takes_files = command->file_operand == FILES_ARE_ITS_OWN;
    if (list_is_number(word) &&
        (list == &options->session.scope.pids || list == &options->session.scope.trees ||
         list == &options->session.scope.tids)) {
        if (!command->most_operands || (takes_files && access(word, F_OK) != 0))
            return set_value(parser, before, word, error);
        if (!takes_files && !options->operand_count && isdigit((unsigned char)**list))
            parser->ids = *list;
    }
    if (command_find(word) && !takes_files && access(word, F_OK) != 0)
        return error_usage(error, "the command goes first, as in `cpuwhy %s OPTIONS`", word);
    if (!options->file_operand && is_file(command, word))
        options->file_operand = word;
    else if (options->operand_count < command->most_operands)
        options->operands[options->operand_count++] = word;
    else
        return error_usage(error, "%s does not expect '%s'; %s", command->name, word,
                           advice_on_operands(command));
    return true;
}

static bool settle(const struct parser *parser, struct error *error)
{
    struct options *options = parser->options;
    const struct command *command = parser->command;
    if (options->file_operand && options->session.input)
        return error_usage(error, "%s reads one file; give it after -i or alone, not both",
                           command->name);
    if (options->file_operand)
        options->session.input = options->file_operand;
    return (!parser->ids ||
            list_check_operand(options, parser->ids, options->operands[0], error)) &&
           options_settle(options,
                          command->file_operand == FILES_ARE_ITS_OWN && options->operand_count,
                          error);
}

bool parser_run(struct options *options, const struct command *command, char **argv,
                struct error *error)
{
    struct parser parser = {options, command, argv};
    options->flags = command->flags_size ? memory_zeroed(1, command->flags_size) : NULL;
    while (*parser.next && !options->session.program) {
        const char *word = *parser.next++;
        const struct option_spec *before = parser.last;
        bool parsed = true;
        parser.last = NULL;
        if (strcmp(word, "--") == 0)
            parsed = take_program(&parser, error);
        else if (after_prefix(word, "--"))
            parsed = parse_long(&parser, word + 2, error);
        else if (word[0] == '-' && word[1])
            parsed = parse_letters(&parser, word + 1, error);
        else
            parsed = take_operand(&parser, before, word, error);
        if (!parsed)
            return false;
    }
    return options->help || settle(&parser, error);
}

void parser_print_help(FILE *out, const struct command *command)
{
    for (const struct option_spec *spec = NULL; (spec = next_option(command, spec));) {
        if (spec != find_long(command, spec->name, strlen(spec->name)))
            continue;
        bool has_letter = spec == find_letter(command, spec->letter);
        int width = has_letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s %s", spec->name, spec->value ? spec->value : "");
        fprintf(out, "%*s%s\n", (int)max64(2, 28 - width), "", spec->help);
    }
}
