/* The part of a file that --time asks for. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct edge {
    int64_t ns;
    bool given, relative;
};

/* A zeroed one is the whole file. */
struct range_option {
    struct edge start, stop;
};

bool range_parse(const char *text, struct range_option *range, struct error *error);

/* The times on the trace's clock, given the start of its window. */
int64_t range_start_ns(const struct range_option *range, int64_t window_ns);
int64_t range_stop_ns(const struct range_option *range, int64_t window_ns);
