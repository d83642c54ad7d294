/* Lists as a shell delivers them: `-p "$(pgrep x)"` in one argument, `-p $(pidof x)` in several. */
#pragma once

#include "cli/options.h"

/* The list with commas alone between its items. The caller frees it. */
char *list_with_commas(const char *text);

bool list_is_number(const char *word);

/* `word` is an operand that is a number, right after the ids of -p or -t. It fails if that may be
 * one more id; of a file, the session will tell. */
bool list_check_operand(struct options *options, const char *ids, const char *word,
                        struct error *error);
