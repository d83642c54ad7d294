#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "base/util.h"

#define LARGEST (INT64_C(1) << 62)

struct phrase units_duration(int64_t ns)
{
    struct phrase out;
    if (ns < US) {
        snprintf(out.text, sizeof(out.text), "%" PRId64 " ns", ns);
        return out;
    }
    const char *name = ns < MS ? "us" : ns < SECOND ? "ms" : "s";
    double value = ratio(ns, ns < MS ? US : ns < SECOND ? MS : SECOND);
    snprintf(out.text, sizeof(out.text), "%.*f %s",
             value < 9.9995   ? 3
             : value < 99.995 ? 2
                              : 1,
             value, name);
    return out;
}

struct phrase units_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof(digits), "%" PRId64, count);
    struct phrase out = {0};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            out.text[at++] = ',';
        out.text[at++] = digits[i];
    }
    return out;
}

struct phrase units_percent(double share)
{
    struct phrase out;
    snprintf(out.text, sizeof(out.text), "%.*f%%", share >= 0.0005 && share < 0.0995, share * 100);
    return out;
}

struct phrase units_seconds(int64_t time_ns)
{
    struct phrase out;
    snprintf(out.text, sizeof(out.text), "%" PRId64 ".%09" PRId64, time_ns / SECOND,
             time_ns % SECOND);
    return out;
}

/* GCC checks the format in each call, and still warns here that it cannot. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
struct phrase units_date(const char *format, enum zone zone, int64_t time_ns,
                         int64_t realtime_offset_ns)
{
    struct phrase out;
    struct tm date;
    time_t seconds = (time_t)((time_ns + or_zero(realtime_offset_ns)) / SECOND);
    if (realtime_offset_ns == NO_VALUE ||
        !(zone == ZONE_UTC ? gmtime_r : localtime_r)(&seconds, &date) ||
        !strftime(out.text, sizeof(out.text), format, &date))
        *out.text = '\0';
    return out;
}
#pragma GCC diagnostic pop

const char *units_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

const char *units_parse_integer(const char *text, int64_t limit, int64_t *value)
{
    if (!is_digit(*text))
        return NULL;
    int64_t sum = 0;
    for (; is_digit(*text); text++)
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *text - '0', &sum) || sum > limit)
            return NULL;
    *value = sum;
    return text;
}

const char *units_parse_range(const char *text, int64_t limit, int64_t *first, int64_t *last)
{
    text = units_parse_integer(text, limit, first);
    if (!text)
        return NULL;
    *last = *first;
    if (*text == '-')
        text = units_parse_integer(text + 1, limit, last);
    return *first <= *last ? text : NULL;
}

const char *units_parse_decimal(const char *text, int64_t unit, int64_t *value)
{
    int64_t whole = 0;
    if (text[0] != '.' || !is_digit(text[1]))
        text = units_parse_integer(text, LARGEST / unit, &whole);
    if (!text)
        return NULL;
    *value = whole * unit;
    if (text[0] == '.' && is_digit(text[1])) {
        for (text++; is_digit(*text); text++) {
            unit /= 10;
            *value += (*text - '0') * unit;
        }
    }
    return text;
}

bool units_parse_duration(const char *text, int64_t *ns)
{
    static const struct {
        const char *suffix;
        int64_t ns;
    } units[] = {{"", SECOND}, {"s", SECOND},      {"ms", MS},          {"us", US},
                 {"ns", 1},    {"m", 60 * SECOND}, {"h", 3600 * SECOND}};

    const char *suffix = text + strspn(text, "0123456789.");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(suffix, units[i].suffix) == 0)
            return units_parse_decimal(text, units[i].ns, ns) == suffix;
    return false;
}

bool units_parse_size(const char *text, int64_t *size)
{
    static const char units[] = "KMGT";
    const char *suffix = text + strspn(text, "0123456789.");
    const char *unit =
        *suffix && !suffix[1] ? strchr(units, toupper((unsigned char)*suffix)) : NULL;
    return (unit || !*suffix) &&
           units_parse_decimal(text, unit ? INT64_C(1) << 10 * (unit - units + 1) : 1, size) ==
               suffix;
}

int64_t units_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

struct timespec units_timespec(int64_t time_ns)
{
    return (struct timespec){.tv_sec = (time_t)(time_ns / SECOND),
                             .tv_nsec = (long)(time_ns % SECOND)};
}

int64_t units_now_ns(void)
{
    return units_clock_ns(CLOCK_MONOTONIC);
}

int64_t units_tick_ns(void)
{
    struct timespec step;
    clock_getres(CLOCK_MONOTONIC_COARSE, &step); /* this clock moves only at ticks */
    return step.tv_nsec;
}
