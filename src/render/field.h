/* Fields for rows that come by the million, where printf would take most of the run's time. */
#pragma once

#include "base/util.h"

/* Our own text, which needs no escaping. */
static inline void field_text(FILE *out, const char *text)
{
    while (*text)
        putc_unlocked(*text++, out);
}

static inline void field_spaces(FILE *out, int count)
{
    while (count-- > 0)
        putc_unlocked(' ', out);
}

/* `value` with a point before its last `decimals` digits, or `-` for NO_VALUE, at the right of
 * `width` columns. Returns the columns that it took. */
int field_number(FILE *out, int64_t value, int decimals, int width);

/* As perf writes times: cut to the microsecond, not rounded. */
static inline void field_ms(FILE *out, int64_t ns, int width)
{
    field_number(out, ns == NO_VALUE ? ns : ns / US, 3, width);
}

static inline void field_seconds(FILE *out, int64_t ns, int width)
{
    field_number(out, ns == NO_VALUE ? ns : ns / US, 6, width);
}
