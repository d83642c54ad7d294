#include "analysis/identity.h"

/* Where both hierarchies are mounted, the cpu controller's is often unused. */
const char *thread_cgroup(const struct thread *thread)
{
    const char *of_cpu = thread->cgroups[CGROUP_V1_CPU];
    const char *unified = thread->cgroups[CGROUP_UNIFIED];
    return of_cpu && (!unified || strcmp(of_cpu, "/") != 0) ? of_cpu : unified;
}
