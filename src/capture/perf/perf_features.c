#include "capture/perf/perf_features.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"

/* A reading of the two clocks that took longer is not believed, and a smaller drift is let be. */
#define CLOCK_TOLERANCE_NS (50 * US)

/* PERF_FLAG_FD_CLOEXEC came in 3.14, and we start no program after this. */
static int open_event(struct perf_event_attr attribute, int32_t tid, int cpu)
{
    attribute.size = sizeof(attribute);
    attribute.sample_id_all = 1;
    int fd = (int)syscall(SYS_perf_event_open, &attribute, tid, cpu, -1, 0);
    if (fd >= 0)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}

static bool works(struct perf_event_attr attribute)
{
    attribute.type = PERF_TYPE_SOFTWARE;
    attribute.disabled = attribute.exclude_kernel = 1;
    int fd = open_event(attribute, 0, -1);
    return fd >= 0 && close(fd) == 0;
}

void perf_features_probe(struct perf_features *features)
{
    struct utsname names;
    uname(&names);
    *features = (struct perf_features){
        .has_dummy = works((struct perf_event_attr){.config = PERF_COUNT_SW_DUMMY}),
        .has_mmap2 = works((struct perf_event_attr){.mmap = 1, .mmap2 = 1}),
        .has_exec_flag = works((struct perf_event_attr){.comm = 1, .comm_exec = 1}),
        .has_user_state = works(
            (struct perf_event_attr){.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                     .sample_regs_user = 1,
                                     .sample_stack_user = 8}),
        .has_clock = works((struct perf_event_attr){.use_clockid = 1, .clockid = CLOCK_MONOTONIC}),
        .has_switches = works((struct perf_event_attr){.context_switch = 1}),
        .tells_preemptions = strverscmp(names.release, "4.17") >= 0,
    };
    struct perf_event_attr renames = {.type = PERF_TYPE_SOFTWARE,
                                      .sample_type = PERF_SAMPLE_TIME,
                                      .exclude_kernel = 1,
                                      .comm = 1};
    if (!features->has_clock)
        perf_ring_map(&features->clock_ring, open_event(renames, 0, -1),
                      (size_t)sysconf(_SC_PAGESIZE));
    perf_features_sync(features);
}

static void take_time(void *time_ns, const struct perf_event_header *record)
{
    *(int64_t *)time_ns = (int64_t)perf_record_time(record);
}

/* Giving ourselves the name that we have makes a record, at a moment that we know. */
void perf_features_sync(struct perf_features *features)
{
    char name[16];
    int64_t time_ns = 0;
    if (!features->clock_ring.page || prctl(PR_GET_NAME, name) != 0)
        return;
    int64_t before_ns = units_now_ns();
    prctl(PR_SET_NAME, name);
    int64_t took_ns = units_now_ns() - before_ns;
    perf_ring_drain(&features->clock_ring, take_time, &time_ns);
    int64_t offset_ns = before_ns + took_ns / 2 - time_ns;
    if (time_ns && llabs(offset_ns - features->clock_offset_ns) > took_ns / 2 + CLOCK_TOLERANCE_NS)
        features->clock_offset_ns = offset_ns;
}

void perf_features_free(struct perf_features *features)
{
    perf_ring_close(&features->clock_ring);
}

int perf_features_open(const struct perf_features *features, struct perf_event_attr attribute,
                       int32_t tid, int cpu)
{
    if (attribute.type == PERF_TYPE_SOFTWARE && attribute.config == PERF_COUNT_SW_DUMMY &&
        !features->has_dummy)
        attribute.config = PERF_COUNT_SW_CPU_CLOCK;
    attribute.mmap2 &= features->has_mmap2;
    attribute.comm_exec &= features->has_exec_flag;
    attribute.use_clockid = features->has_clock;
    attribute.clockid = features->has_clock ? CLOCK_MONOTONIC : 0;
    return open_event(attribute, tid, cpu);
}
