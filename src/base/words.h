/* Lists of texts between spaces, as tables of well-known names have them. */
#pragma once

#include <stdbool.h>

enum word_match {
    WORD_ANYWHERE,
    WORD_AT_START,
    /* In any case. A word of a name begins after a character that is no letter, or at a capital
     * after a small letter. */
    WORD_WHOLE,
};

/* Whether `name`, which may be NULL, has one of the list's texts in it. */
bool words_have(const char *list, const char *name, enum word_match match);
