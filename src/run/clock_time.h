/* A time of day as people read it in a log or in watch's output, with or without its date. */
#pragma once

#include "base/units.h"

struct clock_time {
    struct tm fields;
    int64_t fraction_ns;
    int64_t unit_ns; /* of its last digit: 14:03:07 stands for a second */
    enum zone zone;
    bool has_date;
};

/* Reads all of "14:03", "14:03:07.25", "2026-03-01 14:03:07 UTC" or "20260301T140307Z". */
bool clock_time_parse(const char *text, struct clock_time *clock);

/* In ns since 1970. Without a date, it is on the day that brings it closest to `near_ns`. */
int64_t clock_time_ns(const struct clock_time *clock, int64_t near_ns);
