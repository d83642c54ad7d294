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
    const char *name, *value, *help;
    size_t offset;
    enum option_type type;
    char letter;
    bool is_own;     /* the offset is in the command's `struct flags`, not in `struct options` */
    unsigned groups; /* in `option_table` */
};

/* For a command's own list. OWN sets a member of its `struct flags`, COMMON of `struct options`. */
#define OWN_VALUE(letter, name, value, type, member, help) \
    { \
        name, value, help, offsetof(struct flags, member), OPTION_##type, letter, true \
    }
#define COMMON_VALUE(letter, name, value, type, member, help) \
    { \
        name, value, help, offsetof(struct options, member), OPTION_##type, letter \
    }
#define OWN_FLAG(letter, name, member, help) OWN_VALUE(letter, name, NULL, FLAG, member, help)
#define COMMON_FLAG(letter, name, member, help) COMMON_VALUE(letter, name, NULL, FLAG, member, help)

extern const struct option_spec option_table[];
