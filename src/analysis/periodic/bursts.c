#include "analysis/periodic/bursts.h"

#include <math.h>

#include "base/memory.h"

/* The load is averaged over this, and then over four times as long, and so on. */
#define FIRST_WIDTH_NS (100 * MS)
#define FEWEST_WIDTHS 12
/* Anything faster is a steady load to whoever watches it. */
#define SHORTEST_PERIOD_NS (400 * MS)
#define MOST_DUTY 0.55
/* A burst stands this many of the quiet time's standard deviations above it. */
#define LEAST_CONTRAST 6
/* Fewer will do if the rhythm is beyond doubt, as the quiet time may hold another's lesser bursts.
 */
#define SURE_CONTRAST 3.5
#define SURE_CHANCE 0.0002
/* Fewer bursts than this must go on for a good part of the trace, or they are one event. */
#define MANY_BURSTS 8
#define LEAST_COVER 0.3

struct search {
    const double *levels;
    size_t count;
    double least_rise, least_excess, shortest_period;

    size_t width;
    double *smooth; /* the mean of `width` levels round each */
    double base, top;
    bool has_irregular;
};

static void set_width(struct search *search, size_t width)
{
    size_t count = search->count, half = width / 2;
    double sum = 0, mean = 0, low_sum = 0, lows = 0;
    search->width = width;
    search->top = 0;
    for (size_t i = 0; i < count + half; i++) {
        sum += (i < count ? search->levels[i] : 0) - (i >= width ? search->levels[i - width] : 0);
        if (i >= half)
            search->smooth[i - half] = sum / (double)width;
    }
    for (size_t i = 0; i < count; i++) {
        mean += search->smooth[i];
        search->top = search->smooth[i] > search->top ? search->smooth[i] : search->top;
    }
    mean /= (double)count;
    for (size_t i = 0; i < count; i++) {
        low_sum += search->smooth[i] <= mean ? search->smooth[i] : 0;
        lows += search->smooth[i] <= mean;
    }
    search->base = lows > 0 ? low_sum / lows : mean;
}

static double peak_of(const struct search *search, size_t start, size_t end)
{
    double peak = 0;
    for (size_t i = start; i < end; i++)
        peak = fmax(peak, search->smooth[i]);
    return peak;
}

static double mean_of(const struct search *search, size_t start, size_t end)
{
    double sum = 0;
    for (size_t i = start; i < end; i++)
        sum += search->smooth[i];
    return sum / (double)(end - start);
}

/* Averaging blurs the edges. The burst is the stretch that most exceeds half of its mean height:
 * half of its peak would cut off the parts in which it shared its CPU. */
static struct burst sharpen(const struct search *search, size_t start, size_t end)
{
    double middle = (search->base + mean_of(search, start, end)) / 2, sum = 0, best = 0;
    size_t half = search->width / 2;
    struct burst burst = {start, end};
    for (size_t from = start > half ? start - half : 0, i = from;
         i < end + half && i < search->count; i++) {
        sum += search->levels[i] - middle;
        if (sum > best) {
            best = sum;
            burst = (struct burst){from, i + 1};
        } else if (sum <= 0) {
            sum = 0;
            from = i + 1;
        }
    }
    for (size_t i = burst.start; i < burst.end; i++)
        burst.excess += search->levels[i] - search->base;
    return burst;
}

/* One that is under way at the start has no known beginning, and is often a program's start-up. */
static void collect(const struct search *search, double threshold, struct bursts *bursts)
{
    bursts->list.count = 0;
    for (size_t start = 0; start < search->count; start++) {
        if (search->smooth[start] < threshold)
            continue;
        size_t end = start + 1;
        for (size_t i = end; i < search->count && i <= end + search->width; i++)
            end = search->smooth[i] >= threshold ? i + 1 : end;
        struct burst burst = sharpen(search, start, end);
        if (burst.start > 0 && burst.excess >= search->least_excess / 2)
            vec_push(&bursts->list, burst);
        start = end;
    }
}

static bool recur(const struct search *search, struct bursts *bursts)
{
    size_t count = bursts->list.count ? bursts->list.count - 1 : 0;
    AUTO_FREE struct stride *steps = memory_zeroed(count + 1, sizeof(*steps));
    for (size_t i = 0; i < count; i++) {
        const struct burst *burst = &bursts->list.items[i];
        steps[i] = (struct stride){
            (double)(burst[1].start - burst->start),
            fmax(0, (double)(burst[1].start - burst->end) - 2 * (double)search->width)};
    }
    return recurrence_find(steps, count, &bursts->recurrence);
}

static bool stand_out(const struct search *search, const struct bursts *bursts)
{
    double count = (double)bursts->list.count, length = 0, excess = 0, peaks = 0;
    double quiet = 0, sum = 0, squares = 0;
    vec_each (burst, &bursts->list) {
        length += (double)(burst->end - burst->start);
        excess += burst->excess;
        peaks += peak_of(search, burst->start, burst->end);
        if (burst == bursts->list.items)
            continue;
        for (size_t i = burst[-1].end + search->width; i + search->width < burst->start; i++) {
            quiet++;
            sum += search->smooth[i];
            squares += search->smooth[i] * search->smooth[i];
        }
    }
    if (quiet == 0)
        return false;
    double level = sum / quiet, noise = sqrt(fmax(0, squares / quiet - level * level));
    double contrast = bursts->recurrence.chance <= SURE_CHANCE ? SURE_CONTRAST : LEAST_CONTRAST;
    excess -= (level - search->base) * length;
    return excess >= search->least_excess * count && excess >= search->least_rise * length &&
           length / count <= MOST_DUTY * bursts->recurrence.period &&
           peaks / count - level >= contrast * noise;
}

static double cover_of(const struct bursts *bursts)
{
    return bursts->recurrence.period * (double)bursts->recurrence.steps;
}

static bool are_notable(const struct search *search, const struct bursts *bursts)
{
    return bursts->recurrence.period >= search->shortest_period &&
           (bursts->list.count >= MANY_BURSTS ||
            cover_of(bursts) >= LEAST_COVER * (double)search->count) &&
           stand_out(search, bursts);
}

/* A wider or higher view takes the place of an earlier one only if it explains clearly more. */
static void try_threshold(struct search *search, double threshold, struct bursts *best)
{
    struct bursts bursts = {0};
    collect(search, threshold, &bursts);
    size_t count = bursts.list.count;
    if (recur(search, &bursts)) {
        if (cover_of(&bursts) > 1.5 * cover_of(best) && are_notable(search, &bursts)) {
            vec_free(&best->list);
            *best = bursts;
            return;
        }
    } else if (count >= FEWEST_BURSTS && !search->has_irregular) {
        size_t span = bursts.list.items[count - 1].start - bursts.list.items[0].start;
        bursts.recurrence =
            (struct recurrence){count - 1, (double)span / (double)(count - 1), .chance = 1};
        search->has_irregular = are_notable(search, &bursts);
    }
    vec_free(&bursts.list);
}

enum burst_pattern bursts_find(const struct load_log *log, const double *levels,
                               struct burst_floor floor, struct bursts *found)
{
    AUTO_FREE double *smooth = memory_zeroed(log->bins + 1, sizeof(double));
    struct search search = {levels,
                            log->bins,
                            floor.rise,
                            ratio(floor.excess_ns, log->bin_ns),
                            ratio(SHORTEST_PERIOD_NS, log->bin_ns),
                            .smooth = smooth};
    *found = (struct bursts){0};
    for (size_t width = (size_t)max64(1, FIRST_WIDTH_NS / log->bin_ns);
         width * FEWEST_WIDTHS <= log->bins; width *= 4) {
        set_width(&search, width);
        if (search.top - search.base < floor.rise * 0.6)
            break;
        for (int doublings = 0; ldexp(floor.rise * 0.6, doublings) <= search.top - search.base;
             doublings++)
            try_threshold(&search, search.base + ldexp(floor.rise * 0.6, doublings), found);
    }
    if (found->list.count)
        return BURSTS_RECURRING;
    return search.has_irregular ? BURSTS_IRREGULAR : BURSTS_NONE;
}

const struct burst *bursts_largest(const struct bursts *bursts)
{
    const struct burst *largest = bursts->list.items;
    vec_each (burst, &bursts->list)
        if (burst->excess > largest->excess)
            largest = burst;
    return largest;
}

bool bursts_coincide(const struct bursts *some, const struct bursts *others)
{
    const struct burst *other = others->list.items, *end = other + others->list.count;
    size_t shared = 0;
    vec_each (burst, &some->list) {
        while (other < end && other->end <= burst->start)
            other++;
        shared += other < end && other->start < burst->end;
    }
    return 2 * shared > some->list.count;
}
