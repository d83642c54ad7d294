#include "capture/profiler/sampling_plan.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/feed.h"
#include "capture/prerequisite.h"
#include "capture/proc/proc.h"
#include "capture/profiler/event_names.h"

/* As often as a common tick. */
#define LEAST_STEADY_HZ 250
/* Default rates: on each CPU, and on all of a large machine's together. The last is perf's. */
#define BACKGROUND_HZ 49
#define BACKGROUND_MACHINE_HZ 2000
#define PROFILE_HZ 999
#define PROFILE_MACHINE_HZ 16000
#define EXPERIMENT_HZ 4000
#define LEAST_DEFAULT_HZ 11
/* A profile samples every CPU, and at a higher rate would take much of the machine. */
#define MOST_PROFILE_HZ 20000
#define DEFAULT_LIMIT_HZ 100000
#define CALIBRATION_NS (2 * MS)

struct trial {
    const struct perf_features *features;
    bool is_unprivileged;
};

/* Cycles in a second while this thread spins; 0 if none are counted. */
static double calibrate(int fd)
{
    uint64_t before[2] = {0}, after[2] = {0}; /* the count, and the time that it had a counter */
    int64_t start_ns = units_now_ns();
    bool was_read = read(fd, before, sizeof(before)) > 0;
    while (units_now_ns() - start_ns < CALIBRATION_NS)
        continue;
    if (!was_read || read(fd, after, sizeof(after)) <= 0 || after[0] == before[0])
        return 0;
    double hz =
        (double)SECOND * ratio((int64_t)(after[0] - before[0]), (int64_t)(after[1] - before[1]));
    return fmax(SLOWEST_HZ, fmin(FASTEST_HZ, hz));
}

/* How fast the event comes; 0, with errno set, if it cannot be sampled. Where cores are of several
 * kinds, a hardware event counts only on the kind of the CPU that it is opened for. */
static double try_event(const struct trial *trial, const struct event_name *event)
{
    struct perf_event_attr attribute = {.type = event->type,
                                        .config = event->config,
                                        .sample_period = INT32_MAX,
                                        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                        .exclude_kernel = trial->is_unprivileged,
                                        .exclude_hv = trial->is_unprivileged};
    int cpu = sched_getcpu();
    int fd = perf_features_open(trial->features, attribute, 0, cpu);
    if (fd < 0)
        return 0;
    double per_second = (double)SECOND;
    cpu_set_t allowed[EVENT_MAX_CPUS / CPU_SETSIZE], here[COUNT_OF(allowed)] = {0};
    if (sampled_kind_of(event->type, event->config) == SAMPLED_CYCLES &&
        sched_getaffinity(0, sizeof(allowed), allowed) == 0) {
        CPU_SET_S(cpu, sizeof(here), here);
        sched_setaffinity(0, sizeof(here), here);
        per_second = calibrate(fd);
        sched_setaffinity(0, sizeof(allowed), allowed);
    }
    close(fd);
    errno = ENOENT;
    return per_second;
}

static bool lacks_event(const struct trial *trial, const char *name, struct error *error)
{
    int cause = errno;
    AUTO_FREE char *names = NULL;
    for (const struct event_name *event = event_names; event->name; event++)
        if (try_event(trial, event) > 0)
            memory_append(&names, "%s%s", names ? ", " : "", event->name);
    errno = cause;
    if (!names)
        return prerequisite_perf_denied(
            "take samples", trial->is_unprivileged ? PERF_OF_THREADS : PERF_OF_CPUS, error);
    return error_set(error, "this machine cannot sample %s; it has %s", name, names);
}

static int64_t limit_hz(void)
{
    char text[32];
    int64_t hz = DEFAULT_LIMIT_HZ;
    if (proc_read(text, sizeof(text), "/proc/sys/kernel/perf_event_max_sample_rate"))
        units_parse_integer(text, INT32_MAX, &hz);
    return hz;
}

static int64_t default_hz(const struct sampling_request *request)
{
    int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (request->mode == SAMPLING_EXPERIMENT)
        return EXPERIMENT_HZ;
    return max64(LEAST_DEFAULT_HZ, request->mode == SAMPLING_PROFILE || request->is_dense
                                       ? min64(PROFILE_HZ, PROFILE_MACHINE_HZ / cpus)
                                       : min64(BACKGROUND_HZ, BACKGROUND_MACHINE_HZ / cpus));
}

/* A varied rate needs room under the limit. An experiment's fixed period may break it, as perf's
 * may. */
static void choose_rate(struct sampling_plan *plan, const struct sampling_request *request,
                        int64_t period, char **note)
{
    struct sampled_event *sampled = &plan->sampled;
    bool is_experiment = request->mode == SAMPLING_EXPERIMENT;
    bool is_steady = sampled_follows_time(sampled);
    int64_t limit = limit_hz();
    int64_t most = is_experiment ? limit : max64(1, min64(limit / 2, MOST_PROFILE_HZ));
    plan->hz = !period     ? (double)(request->frequency ? request->frequency : default_hz(request))
               : is_steady ? plan->events_per_second / (double)period
                           : MOST_PROFILE_HZ;
    if (plan->hz > (double)most && (!period || (is_steady && !is_experiment))) {
        if (period || request->frequency)
            memory_append(note,
                          "%sthat rate is too high, so it samples %s times a second "
                          "(kernel.perf_event_max_sample_rate is %s)",
                          *note ? "; " : "", units_count(most).text, units_count(limit).text);
        plan->hz = (double)most;
        period = 0;
    }
    if (period)
        plan->events_per_second = plan->hz * (double)period;
    else if (is_experiment || !is_steady)
        plan->events_per_second = 0;
    sampled->interval = period ? period : (int64_t)plan->hz;
    sampled->traits |= period ? 0 : TRAIT_FREQUENCY;
}

bool sampling_plan_make(struct sampling_plan *plan, const struct sampling_request *request,
                        struct feed *feed, bool is_unprivileged, struct error *error)
{
    struct trial trial = {&feed->perf, is_unprivileged};
    struct strpool *strings = feed->strings;
    AUTO_FREE char *note = NULL;
    struct event_choice choice;
    const char *fallback = "cpu-clock";
    const char *text = request->event                         ? request->event
                       : request->mode == SAMPLING_BACKGROUND ? fallback
                                                              : "cycles";
    if (!event_names_parse(text, &choice, error))
        return false;
    if (choice.count && (request->frequency || request->period))
        return error_usage(error, "-e %s has its own count; leave out -F and -c", text);
    if (is_unprivileged && choice.traits & TRAIT_NO_USER)
        return error_set(error, "sampling the kernel takes root or CAP_PERFMON; leave out :k");
    choice.traits |= is_unprivileged ? TRAIT_NO_KERNEL | TRAIT_BLIND : 0;
    double per_second = choice.event ? try_event(&trial, choice.event) : 0;
    if (per_second == 0 && choice.event &&
        (!request->event || (choice.is_operfs && choice.event == event_names))) {
        if (request->event)
            memory_append(&note,
                          "this machine cannot count cycles, so it samples %s, at the default rate",
                          fallback);
        choice.event = event_names_find(fallback);
        choice.count = 0;
        per_second = try_event(&trial, choice.event);
    }
    if (per_second == 0 || !choice.event)
        return lacks_event(&trial, text, error);

    const struct event_name *event = choice.event;
    AUTO_FREE char *name = memory_printf("%s%s", event->name,
                                         choice.traits & TRAIT_NO_KERNEL ? ":u"
                                         : choice.traits                 ? ":k"
                                                                         : "");
    *plan = (struct sampling_plan){
        .sampled = {strpool_add_text(strings, name), 0, sampled_kind_of(event->type, event->config),
                    choice.traits | TRAIT_OURS | (request->callers ? TRAIT_STACKS : 0) |
                        (request->lines ? TRAIT_LINES : 0) |
                        (request->mode == SAMPLING_EXPERIMENT || is_unprivileged ? 0
                                                                                 : TRAIT_ADAPTIVE)},
        .type = event->type,
        .config = event->config,
        .events_per_second = per_second,
    };
    choose_rate(plan, request, choice.count ? choice.count : request->period, &note);
    plan->note = note ? strpool_add_text(strings, note) : NULL;
    return true;
}

bool sampling_is_steady(const struct sampling_request *request)
{
    const char *event = request->event;
    return request->mode != SAMPLING_OFF && !request->period &&
           (!request->frequency || request->frequency >= LEAST_STEADY_HZ) &&
           (!event || strcmp(event, "cpu-clock") == 0 || strcmp(event, "cycles") == 0);
}
