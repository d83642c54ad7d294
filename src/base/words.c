#include "base/words.h"

#include <ctype.h>
#include <string.h>

static bool is_word_edge(const char *name, const char *at)
{
    return at == name || !isalpha((unsigned char)at[-1]) || !isalpha((unsigned char)*at) ||
           (islower((unsigned char)at[-1]) && isupper((unsigned char)*at));
}

static bool has_part(const char *name, const char *part, size_t length, enum word_match match)
{
    if (match != WORD_WHOLE)
        return match == WORD_AT_START ? strncmp(name, part, length) == 0
                                      : memmem(name, strlen(name), part, length) != NULL;
    for (const char *at = name; *at; at++)
        if (strncasecmp(at, part, length) == 0 && is_word_edge(name, at) &&
            is_word_edge(name, at + length))
            return true;
    return false;
}

bool words_have(const char *list, const char *name, enum word_match match)
{
    while (name && *list) {
        size_t length = strcspn(list, " ");
        if (has_part(name, list, length, match))
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}
