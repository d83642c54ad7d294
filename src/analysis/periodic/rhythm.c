#include "analysis/periodic/rhythm.h"

#include <math.h>

#define KEPT 512
#define FEWEST 24
/* Regular: this share of the steps is within TOLERANCE of the median step. */
#define REGULAR 0.6
#define TOLERANCE 0.1

void rhythm_add(struct rhythm *rhythm, int64_t time_ns)
{
    size_t index = rhythm->seen++ % KEPT;
    *vec_at(&rhythm->times_ns, index) = time_ns;
}

void rhythm_free(struct rhythm *rhythm)
{
    vec_free(&rhythm->times_ns);
    rhythm->seen = 0;
}

/* From wake-up `index`, the oldest being 0, to the one `lag` later. */
static double distance_ns(const struct rhythm *rhythm, size_t index, size_t lag)
{
    size_t count = rhythm->times_ns.count;
    size_t from = rhythm->seen - count + index;
    return (double)(rhythm->times_ns.items[(from + lag) % KEPT] -
                    rhythm->times_ns.items[from % KEPT]);
}

static int compare_reals(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* A thread that is late skips cycles, so a rough period is needed to count them. */
static double median_period_ns(const struct rhythm *rhythm, size_t lag, double rough_ns)
{
    double periods[KEPT];
    size_t count = rhythm->times_ns.count - lag;
    for (size_t i = 0; i < count; i++) {
        double distance = distance_ns(rhythm, i, lag);
        periods[i] = rough_ns > 0 ? distance / fmax(1, round(distance / rough_ns)) : distance;
    }
    qsort(periods, count, sizeof(*periods), compare_reals);
    return periods[count / 2];
}

double rhythm_period_ns(const struct rhythm *rhythm)
{
    size_t count = rhythm->times_ns.count;
    if (count < FEWEST)
        return 0;
    double period_ns = median_period_ns(rhythm, 1, 0);
    size_t regular = 0;
    for (size_t i = 0; i + 1 < count; i++)
        regular += fabs(distance_ns(rhythm, i, 1) - period_ns) <= TOLERANCE * period_ns;
    if (period_ns <= 0 || (double)regular < REGULAR * (double)count)
        return 0;

    for (size_t lag = 4; lag < count / 2; lag *= 4)
        period_ns = median_period_ns(rhythm, lag, period_ns);
    return median_period_ns(rhythm, count / 2, period_ns);
}
