/* How an option is declared, and the table of those that commands share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum option_type {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_LIST, /* text; given twice, the two are joined by a comma */
    OPTION_DURATION,
    OPTION_COUNT,
    OPTION_SIZE,
};

/* A list of them ends with a zeroed one. */
struct option_spec {
    char letter;
    const char *name, *value;
    enum option_type type;
    size_t offset;
    const char *help;
    bool is_own;     /* the offset is in the command's `struct flags`, not in `struct options` */
    unsigned groups; /* in `option_table` */
};

/* For a command's own list. OWN sets a member of its `struct flags`, COMMON of `struct options`. */
#define OWN_VALUE(letter, name, value, type, member, help) \
    { \
        letter, name, value, OPTION_##type, offsetof(struct flags, member), help, true \
    }
#define COMMON_VALUE(letter, name, value, type, member, help) \
    { \
        letter, name, value, OPTION_##type, offsetof(struct options, member), help \
    }
#define OWN_FLAG(letter, name, member, help) OWN_VALUE(letter, name, NULL, FLAG, member, help)
#define COMMON_FLAG(letter, name, member, help) COMMON_VALUE(letter, name, NULL, FLAG, member, help)

extern const struct option_spec option_table[];
