/* Durations and counts as people type and read them, and the clock that live traces use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Returned by value, so that it can be an argument: printf("%s", units_duration(ns).text). */
struct phrase {
    char text[48];
};

/* "4.002 ms", "850 ns", "10.00 s": four significant digits. */
struct phrase units_duration(int64_t ns);
/* "128,000" */
struct phrase units_count(int64_t count);
/* "21%" for 0.21; one decimal below 10%. */
struct phrase units_percent(double share);
/* "100.000250000": a time on the trace's clock, exactly, as --time takes it. */
struct phrase units_seconds(int64_t time_ns);

enum zone { ZONE_LOCAL, ZONE_UTC };

/* The date of a time on the trace's clock, by strftime. It is empty if the offset is NO_VALUE. */
struct phrase units_date(const char *format, enum zone zone, int64_t time_ns,
                         int64_t realtime_offset_ns) __attribute__((format(strftime, 1, 0)));
/* "s", unless `count` is 1. */
const char *units_plural(int64_t count);

/* Reads "12" or "12.5" as that many `unit`s, exactly. Returns the rest of the text, or NULL if
 * there is no number or it is beyond 2^62. */
const char *units_parse_decimal(const char *text, int64_t unit, int64_t *value);
/* Reads all of "10", "2.5s", "500ms", "5m". A bare number is in seconds. */
bool units_parse_duration(const char *text, int64_t *ns);
/* Reads all of "65536", "64K", "1.5G". */
bool units_parse_size(const char *text, int64_t *size);
/* Reads the digits at `text`. Returns the rest, or NULL if there are none or they exceed `limit`.
 */
const char *units_parse_integer(const char *text, int64_t limit, int64_t *value);
/* The same for "2-5" or "2", which is an item of a list such as "0,2-5". It may not run backwards.
 */
const char *units_parse_range(const char *text, int64_t limit, int64_t *first, int64_t *last);

int64_t units_clock_ns(clockid_t clock);
/* CLOCK_MONOTONIC. */
int64_t units_now_ns(void);
struct timespec units_timespec(int64_t time_ns);
/* The running kernel's tick, 1/HZ. */
int64_t units_tick_ns(void);
