/* Two processes on one CPU pass a byte back and forth, which is as many switches as a CPU can do.
 *
 * Raw times on a shared machine jump between levels 30% apart, more than any tracer costs. So each
 * short batch of round trips is divided by a batch of pipe calls that switch nothing, taken right
 * after it. It prints the medians: that ratio, then ns a switch, then ns a reference call. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"

#define BATCHES 600
#define ROUND_TRIPS 100
#define REFERENCE_CALLS 400

static int by_value(const void *left, const void *right)
{
    return compare_reals(*(const double *)left, *(const double *)right);
}

static double median(double *values)
{
    qsort(values, BATCHES, sizeof(*values), by_value);
    return values[BATCHES / 2];
}

/* Negative if a call fails. */
static double time_exchanges(int to, int from, int count)
{
    char byte = 0;
    int64_t start_ns = units_now_ns();
    for (int i = 0; i < count; i++)
        if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
            return -1;
    return (double)(units_now_ns() - start_ns);
}

int main(void)
{
    int there[2];
    int back[2];
    int own[2];
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(sched_getcpu(), &set);
    if (sched_setaffinity(0, sizeof(set), &set) != 0 || pipe(there) != 0 || pipe(back) != 0 ||
        pipe(own) != 0)
        return 1;
    pid_t partner = fork();
    if (partner <= 0) {
        close(there[1]);
        for (char byte = 0;
             partner == 0 && read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
            continue;
        _exit(partner != 0);
    }

    double ratios[BATCHES];
    double switches[BATCHES];
    double references[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        switches[i] = time_exchanges(there[1], back[0], ROUND_TRIPS);
        references[i] = time_exchanges(own[1], own[0], REFERENCE_CALLS);
        if (switches[i] < 0 || references[i] < 0)
            return 1;
        ratios[i] = switches[i] / references[i];
    }
    close(there[1]);
    waitpid(partner, NULL, 0);
    printf("%.5f %.1f %.1f\n", median(ratios), median(switches) / (2 * ROUND_TRIPS),
           median(references) / REFERENCE_CALLS);
    return 0;
}
