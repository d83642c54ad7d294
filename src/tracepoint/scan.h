/* Small steps through a terminated line. Those that can fail take NULL and give NULL, so that a
 * chain of them is checked once. The pieces are too short for libc's searches to pay. */
#pragma once

#include <string.h>

#include "tracepoint/tracepoint.h"

/* So many cannot overflow. */
#define MOST_DIGITS 18

static inline struct text between(const char *start, const char *end)
{
    return (struct text){start, (size_t)(end - start)};
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool ends_word(char c)
{
    return is_blank(c) || !c;
}

static inline bool is_ascii(struct text text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.start[i] < ' ' || text.start[i] > '~')
            return false;
    return true;
}

static inline bool has_suffix(struct text text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text.length >= length && !memcmp(text.start + text.length - length, suffix, length);
}

/* Moves back from `end`, but not beyond `start`, over characters from `low` to `high`. */
static inline const char *back_over(const char *start, const char *end, char low, char high)
{
    while (end > start && end[-1] >= low && end[-1] <= high)
        end--;
    return end;
}

static inline const char *back_over_spaces(const char *start, const char *end)
{
    while (end - start >= 4 && !memcmp(end - 4, "    ", 4))
        end -= 4;
    while (end > start && (unsigned char)end[-1] <= ' ' && is_blank(end[-1]))
        end--;
    return end;
}

static inline const char *skip_hex(const char *at)
{
    while (is_digit(*at) || (*at >= 'a' && *at <= 'f'))
        at++;
    return at;
}

static inline const char *skip_digits(const char *at)
{
    while (is_digit(*at))
        at++;
    return at;
}

static inline const char *skip_spaces(const char *at)
{
    for (;; at++) {
        while (at[0] == ' ' && at[1] == ' ' && at[2] == ' ' && at[3] == ' ')
            at += 4;
        while (*at == ' ')
            at++;
        if (*at != '\t')
            return at;
    }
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

/* Past MOST_DIGITS of them, the value is wrong. */
static inline const char *read_digits(const char *at, uint64_t *value)
{
    uint64_t sum = 0;
    for (uint64_t digit = 0; (digit = (unsigned char)*at - (uint64_t)'0') < 10; at++)
        sum = sum * 10 + digit;
    *value = sum;
    return at;
}

static inline const char *parse_id(const char *at, int32_t *id)
{
    *id = 0;
    if (!at || !is_digit(*at))
        return NULL;
    uint64_t value = 0;
    const char *start = at;
    at = read_digits(at, &value);
    if (at - start > MOST_DIGITS || value > INT32_MAX)
        return NULL;
    *id = (int32_t)value;
    return at;
}
