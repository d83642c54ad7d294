/* Two threads work and meet at a barrier. The second has argv[1] percent of the first's work. */
#include <omp.h>
#include <stdlib.h>

static void relax(long steps)
{
    for (volatile long step = 0; step < steps; step++)
        ;
}

int main(int argc, char **argv)
{
    long percent = atol(argv[1]);
    for (;;) {
#pragma omp parallel num_threads(2)
        relax(5000 * (omp_get_thread_num() ? percent : 100));
    }
}
