#include "base/quote.h"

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
