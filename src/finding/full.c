#include "finding/full.h"

/* Of its life in the interval, which must itself be most of the interval. Some of a full thread's
 * time may go in waiting for a CPU. */
#define LEAST_ON_CPU 0.75
#define LEAST_LIFE 0.5

bool full_thread(const struct survey *survey, const struct thread_activity *thread)
{
    return ratio(thread->on_cpu_ns + activity_starved_ns(thread), thread->wall_ns) >= FULL &&
           ratio(thread->on_cpu_ns, thread->wall_ns) >= LEAST_ON_CPU &&
           thread->on_cpu_ns >= FULL_SHORTEST_NS &&
           ratio(thread->wall_ns, survey->wall_ns) >= LEAST_LIFE && survey_concerns(survey, thread);
}

bool full_thread_in_process(const struct survey *survey, int64_t pid)
{
    vec_each (thread, &survey->activity->threads)
        if (pid > 0 && thread->who.pid == pid && full_thread(survey, thread))
            return true;
    return false;
}
