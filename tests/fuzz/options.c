/* The targets that are command lines. */
#include "cli/parser.h"
#include "commands.h"
#include "fuzz.h"

/* A byte that chooses the command, then words that each end in a zero. No command is run. */
void fuzz_words(struct cursor input)
{
    size_t count = 1;
    while (commands[count])
        count++;
    const struct command *command = commands[cursor_fixed(&input, 1) % count];
    VEC(char *) words = {0};
    while (input.left) {
        char *word = fuzz_text(input);
        cursor_take(&input, (uint64_t)min64((int64_t)strlen(word) + 1, (int64_t)input.left));
        vec_push(&words, word);
    }
    vec_push(&words, NULL);

    struct options options = {0};
    struct scope scope = {0};
    struct error error;
    FUZZ_REQUIRE((parser_run(&options, command, words.items, &error) &&
                  scope_parse(&scope, &options.session.scope, &error)) ||
                 *error.message);
    scope_free(&scope);
    options_free(&options);
    vec_each (word, &words)
        free(*word);
    vec_free(&words);
}

/* An option's value, then a byte that chooses the option. Some are parsed only by their command. */
void fuzz_value(struct cursor input)
{
    static const char trace[] = "a-11 [000] 1.000: sched_switch: a:11 [120] S ==> b:12 [120]\n"
                                "b-12 [000] 1.009: sched_switch: b:12 [120] R ==> a:11 [120]\n";
    unsigned choice = fuzz_take_choice(&input);
    AUTO_FREE char *value = fuzz_text(input);
    commands_try_value(trace, strlen(trace), choice, value);
}
