/* Words for commands that we print and a person may paste. */
#pragma once

/* `word`, in single quotes if a shell would need them. The caller frees it. */
char *quote_for_shell(const char *word) __attribute__((returns_nonnull));
/* The first of such words, which are separated by spaces. The caller frees it. */
char *quote_first_word(const char *words);
