#include "base/parallel.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/util.h"

#define MOST_HELPERS 7
/* The default is 8 MiB of address space, of which a 32-bit process has little. */
#define STACK_BYTES (512 << 10)

struct jobs {
    size_t count;
    void (*job)(void *user, size_t index);
    void *user;
    atomic_size_t next;
};

static void *work(void *argument)
{
    struct jobs *jobs = argument;
    for (size_t index; (index = atomic_fetch_add(&jobs->next, 1)) < jobs->count;)
        jobs->job(jobs->user, index);
    return NULL;
}

/* The call fails if the machine has more CPUs than the set has bits. */
static int allowed_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

bool parallel_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}

void parallel_each(size_t count, void (*job)(void *user, size_t index), void *user)
{
    struct jobs jobs = {count, job, user};
    pthread_t helpers[MOST_HELPERS];
    int wanted = (int)min64(MOST_HELPERS, min64((int64_t)count, allowed_cpus()) - 1);
    int started = 0;
    while (started < wanted && parallel_start(&helpers[started], work, &jobs))
        started++;
    work(&jobs);
    while (started)
        pthread_join(helpers[--started], NULL);
}
