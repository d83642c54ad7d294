/* The part of a file that --time asks for. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "run/clock_time.h"

struct edge {
    int64_t ns;
    bool given, relative;
    bool is_clock; /* then `ns` is added to the clock time, until the range is settled */
    struct clock_time clock;
};

/* A zeroed one is the whole file. */
struct range_option {
    struct edge start, stop;
};

bool range_parse(const char *text, struct range_option *range, struct error *error);

/* Puts clock times on the trace's clock, which is `realtime_offset_ns` behind the time since 1970.
 */
bool range_settle(struct range_option *range, int64_t window_ns, int64_t realtime_offset_ns,
                  struct error *error);
/* If its times only make sense as counted from the start: what to write. Otherwise NULL. The caller
 * frees it. */
char *range_suggest_plus(const struct range_option *range, int64_t window_ns);

/* The times of a settled range on the trace's clock, given the start of its window. */
int64_t range_start_ns(const struct range_option *range, int64_t window_ns);
int64_t range_stop_ns(const struct range_option *range, int64_t window_ns);
