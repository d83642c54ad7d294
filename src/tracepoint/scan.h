/* Small steps through a terminated line. Those that can fail take NULL and give NULL, so that a
 * chain of them is checked once. The pieces are too short for libc's searches to pay. */
#pragma once

#include <string.h>

#include "tracepoint/tracepoint.h"

static inline struct text between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline const char *skip_digits(const char *at)
{
    while (is_digit(*at))
        at++;
    return at;
}

static inline const char *skip_spaces(const char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

static inline const char *skip_word(const char *at)
{
    while ((unsigned char)*at > ' ')
        at++;
    return at;
}

__attribute__((always_inline)) static inline const char *expect(const char *at, const char *literal)
{
    if (!at)
        return NULL;
    size_t length = strlen(literal);
#pragma GCC unroll 16
    for (size_t i = 0; i < length; i++)
        if (at[i] != literal[i])
            return NULL;
    return at + length;
}

/* What follows the first `key`. */
static inline const char *find_after(const char *at, const char *key)
{
    at = at ? strstr(at, key) : NULL;
    return at ? at + strlen(key) : NULL;
}

static inline const char *parse_id(const char *at, int32_t *id)
{
    *id = 0;
    if (!at || !is_digit(*at))
        return NULL;
    int64_t value = 0;
    for (; is_digit(*at); at++) {
        value = value * 10 + (*at - '0');
        if (value > INT32_MAX)
            return NULL;
    }
    *id = (int32_t)value;
    return at;
}
