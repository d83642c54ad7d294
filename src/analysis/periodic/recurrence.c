#include "analysis/periodic/recurrence.h"

#include <math.h>

#include "base/util.h"

#define FEWEST_STEPS 3
/* The deviation of the waits over their mean. It is 1 at random, and 0.19 for 15 to 30 s. */
#define MOST_VARIATION 0.3
/* Leaving steps out is a second try, so it must be that much more convincing. */
#define TRIMMING_PENALTY 10

static int compare_steps(const void *left, const void *right)
{
    return compare_reals(((const struct stride *)left)->wait, ((const struct stride *)right)->wait);
}

/* Random waits, as shares of their sum, are uniform on a simplex. Those that vary no more than this
 * lie in a ball round its centre, so the chance is at most the ratio of the two volumes. */
static double log_chance(double count, double variation)
{
    double dimensions = count - 1, radius = variation / sqrt(count);
    double ball = dimensions * log(sqrt(M_PI) * radius) - lgamma(dimensions / 2 + 1);
    return ball - (log(count) / 2 - lgamma(count));
}

static double log_choices(double count, double chosen)
{
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1);
}

static struct recurrence describe(const struct stride *steps, size_t count, double chance)
{
    struct recurrence found = {count, .shortest = INFINITY, .chance = chance};
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        found.period += steps[i].length / (double)count;
        found.shortest = fmin(found.shortest, steps[i].length);
        found.longest = fmax(found.longest, steps[i].length);
    }
    for (size_t i = 0; i < count; i++)
        squares += pow(steps[i].length - found.period, 2);
    found.deviation = sqrt(squares / (double)(count - 1));
    return found;
}

bool recurrence_find(struct stride *steps, size_t count, struct recurrence *found)
{
    if (count < FEWEST_STEPS)
        return false;
    qsort(steps, count, sizeof(*steps), compare_steps);
    double median = steps[count / 2].wait, sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += steps[i].wait;
        squares += steps[i].wait * steps[i].wait;
    }
    for (size_t kept = count; 4 * kept >= 3 * count && sum > 0; kept--) {
        double n = (double)kept, mean = sum / n;
        /* Times are known to a unit, so no waits are more even than that. */
        double variation = sqrt(fmax(0.25, squares / n - mean * mean)) / mean;
        double chance = exp(log_chance(n, variation) + log_choices((double)count, n)) *
                        (kept < count ? TRIMMING_PENALTY : 1);
        if (variation <= MOST_VARIATION && chance <= RECURRENCE_MOST_CHANCE) {
            *found = describe(steps, kept, chance);
            return true;
        }
        bool drops_first = median - steps[0].wait > steps[kept - 1].wait - median;
        double wait = steps[drops_first ? 0 : kept - 1].wait;
        sum -= wait;
        squares -= wait * wait;
        steps += drops_first;
    }
    return false;
}
