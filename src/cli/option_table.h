/* The declaration of each option. */
#pragma once

#include <stddef.h>

enum option_type {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_LIST, /* text; given twice, the two are joined by a comma */
    OPTION_DURATION,
    OPTION_COUNT,
    OPTION_SIZE,
};

struct option_spec {
    unsigned groups;
    char letter;
    const char *name, *value;
    enum option_type type;
    size_t offset; /* in struct options */
    const char *help;
};

/* It ends with a zeroed entry. */
extern const struct option_spec option_table[];
