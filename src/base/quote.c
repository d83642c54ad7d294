#include "base/quote.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

char *quote_for_shell(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (*word && !word[strspn(word, plain)])
        return memory_printf("%s", word);
    char *quoted = memory_printf("'");
    for (const char *quote = strchr(word, '\''); quote; quote = strchr(word, '\'')) {
        memory_append(&quoted, "%.*s'\\''", (int)(quote - word), word);
        word = quote + 1;
    }
    memory_append(&quoted, "%s'", word);
    return quoted;
}

char *quote_first_word(const char *words)
{
    int length = 0;
    for (bool is_quoted = false; words[length] && (is_quoted || words[length] != ' '); length++) {
        if (!is_quoted && words[length] == '\\' && words[length + 1])
            length++;
        else if (words[length] == '\'')
            is_quoted = !is_quoted;
    }
    return memory_printf("%.*s", length, words);
}
