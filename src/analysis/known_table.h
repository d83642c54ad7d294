/* What the files of well-known functions share. */
#pragma once

#include "analysis/known_functions.h"
#include "base/words.h"

/* Each list has texts between spaces. A function matches one that is part of its name. */
struct known {
    enum meaning meaning;
    const char *list;
};

static inline const struct known *known_find(const struct known *table, size_t count,
                                             const char *symbol, enum word_match match)
{
    for (size_t i = 0; i < count; i++)
        if (words_have(table[i].list, symbol, match))
            return &table[i];
    return NULL;
}

static inline bool known_has_function(const struct stack *stack, const char *list)
{
    stack_each (frame, stack)
        if (words_have(list, frame->symbol, WORD_ANYWHERE))
            return true;
    return false;
}

/* A method of Java's library. */
bool known_is_javas(const struct frame *frame);
/* What the functions of a language's library say about a wait, or else `otherwise`. */
enum meaning known_librarys_wait(const struct stack *stack, bool is_timer, enum meaning otherwise);
