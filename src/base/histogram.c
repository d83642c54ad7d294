#include "base/histogram.h"

#include "base/memory.h"
#include "base/util.h"

/* 64 bins for each power of two: the middle of a bin is within 0.8% of all that it holds. */
#define STEP_BITS 6
#define STEPS (1U << STEP_BITS)

static uint32_t bin_of(int64_t value)
{
    if (value < STEPS)
        return (uint32_t)value;
    uint32_t shift = 63 - STEP_BITS - (uint32_t)__builtin_clzll((uint64_t)value);
    return shift * STEPS + (uint32_t)(value >> shift);
}

static int64_t middle_of(uint32_t bin)
{
    if (bin < 2 * STEPS)
        return bin;
    uint32_t shift = bin / STEPS - 1;
    return ((int64_t)(bin - shift * STEPS) << shift) + (INT64_C(1) << (shift - 1));
}

static uint64_t *bin_at(struct histogram *histogram, uint32_t bin)
{
    if (bin - histogram->first_bin >= histogram->bin_count) {
        uint32_t first = bin - bin % STEPS;
        uint32_t end = first + STEPS;
        if (histogram->bins) {
            first = (uint32_t)min64(first, histogram->first_bin);
            end = (uint32_t)max64(end, histogram->first_bin + histogram->bin_count);
        }
        uint64_t *bins = memory_zeroed(end - first, sizeof(*bins));
        if (histogram->bins)
            memcpy(bins + (histogram->first_bin - first), histogram->bins,
                   histogram->bin_count * sizeof(*bins));
        free(histogram->bins);
        histogram->bins = bins;
        histogram->first_bin = first;
        histogram->bin_count = end - first;
    }
    return &histogram->bins[bin - histogram->first_bin];
}

static void add_summary(struct histogram *histogram, int64_t count, int64_t total, int64_t min,
                        int64_t max)
{
    histogram->min = histogram->count ? min64(histogram->min, min) : min;
    histogram->max = max64(histogram->max, max);
    histogram->count += count;
    histogram->total += total;
}

void histogram_add(struct histogram *histogram, int64_t value)
{
    (*bin_at(histogram, bin_of(value)))++;
    add_summary(histogram, 1, value, value, value);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (!from->count)
        return;
    for (uint32_t i = 0; i < from->bin_count; i++)
        *bin_at(into, from->first_bin + i) += from->bins[i];
    add_summary(into, from->count, from->total, from->min, from->max);
}

void histogram_free(struct histogram *histogram)
{
    free(histogram->bins);
    *histogram = (struct histogram){0};
}

int64_t histogram_percentile(const struct histogram *histogram, int percent)
{
    if (!histogram->count)
        return NO_VALUE;
    int64_t rank = (histogram->count * percent + 99) / 100;
    if (rank >= histogram->count)
        return histogram->max;
    uint32_t i = 0;
    for (int64_t seen = (int64_t)histogram->bins[0]; seen < rank;
         seen += (int64_t)histogram->bins[i])
        i++;
    return max64(histogram->min, min64(histogram->max, middle_of(histogram->first_bin + i)));
}
