/* Durations, kept finely enough for percentiles within 1%. It holds only the range of bins that
 * it has seen, so that one for each thread stays small. A zeroed one is empty. */
#pragma once

#include <stdint.h>

struct histogram {
    int64_t count, total, min, max;
    uint64_t *bins;
    uint32_t first_bin, bin_count;
};

void histogram_add(struct histogram *histogram, int64_t value);
void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_free(struct histogram *histogram);

/* The smallest value with at least `percent` of all at or below it; NO_VALUE when empty. */
int64_t histogram_percentile(const struct histogram *histogram, int percent);
