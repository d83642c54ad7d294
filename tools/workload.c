#include "workload.h"

#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"

#define MARK_NS (100 * MS)

static int64_t switches(struct mark *mark)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    mark->voluntary = usage.ru_nvcsw;
    mark->involuntary = usage.ru_nivcsw;
    return mark->voluntary + mark->involuntary;
}

/* The counts are read on both sides of the clocks, so that all four are from one slice. */
static void take_mark(struct actor *actor)
{
    struct mark mark;
    int64_t before = 0;
    do {
        before = switches(&mark);
        mark.cpu_ns = units_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        mark.time_ns = units_now_ns();
    } while (switches(&mark) != before);
    vec_push(&actor->marks, mark);
}

bool actor_goes_on(struct actor *actor)
{
    int64_t now_ns = units_now_ns();
    if (now_ns - actor->marks.items[actor->marks.count - 1].time_ns >= MARK_NS)
        take_mark(actor);
    return now_ns < actor->end_ns;
}

static void *perform(void *argument)
{
    struct actor *actor = argument;
    cpu_set_t set;
    CPU_ZERO(&set);
    vec_each (cpu, &actor->settings->cpus)
        if (actor->cpu < 0 || actor->cpu == *cpu)
            CPU_SET(*cpu, &set);
    sched_setaffinity(0, sizeof(set), &set);
    prctl(PR_SET_NAME, actor->name);
    actor->tid = gettid();
    take_mark(actor);
    actor->play(actor);
    take_mark(actor);
    return NULL;
}

static void print_text(const struct actor *actor)
{
    const struct mark *first = actor->marks.items;
    const struct mark *last = first + actor->marks.count - 1;
    int64_t cpu_ns = last->cpu_ns - first->cpu_ns;
    printf("%s[%d] by its own clock: %s on CPU in %s (%s), %s switches\n", actor->name, actor->tid,
           units_duration(cpu_ns).text, units_duration(last->time_ns - first->time_ns).text,
           units_percent(ratio(cpu_ns, last->time_ns - first->time_ns)).text,
           units_count(last->voluntary + last->involuntary - first->voluntary - first->involuntary)
               .text);
}

/* A line for each mark: pid, tid, CPU, time, CPU time, voluntary and involuntary switches. */
static void print_marks(FILE *out, const struct actor *actor)
{
    vec_each (mark, &actor->marks)
        fprintf(out, "%d %d %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", getpid(),
                actor->tid, actor->cpu, mark->time_ns, mark->cpu_ns, mark->voluntary,
                mark->involuntary);
}

static int usage(void)
{
    fputs("Usage: workload ACT [-d TIME] [--cpus N] [--period TIME] [--work TIME] [--threads N]\n"
          "                    [--name NAME] [--marks FILE] [--fixed]\n\n"
          "It runs for 10 s on the last N of its CPUs, two by default. The acts:\n",
          stderr);
    for (const struct act *act = acts; act->name; act++)
        fprintf(stderr, "  %-9s %s\n", act->name, act->help);
    return 2;
}

static bool parse_count(const char *text, int64_t *count)
{
    const char *end = units_parse_integer(text, 100000, count);
    return end && !*end && *count > 0;
}

static bool parse_options(int argc, char **argv, struct settings *settings, int64_t *cpus,
                          const char **marks)
{
    static const struct option options[] = {
        {"duration", required_argument, NULL, 'd'},
        {"cpus", required_argument, NULL, 'c'},
        {"period", required_argument, NULL, 'p'},
        {"work", required_argument, NULL, 'w'},
        {"threads", required_argument, NULL, 't'},
        {"name", required_argument, NULL, 'n'},
        {"marks", required_argument, NULL, 'm'},
        {"fixed", no_argument, NULL, 'f'},
        {0},
    };
    bool valid = true;
    opterr = 0;
    for (int letter = 0; valid && (letter = getopt_long(argc, argv, "d:", options, NULL)) != -1;) {
        if (letter == 'f')
            settings->is_fixed = true;
        else if (letter == 'n' || letter == 'm')
            *(letter == 'n' ? &settings->name : marks) = optarg;
        else if (letter == 'c' || letter == 't')
            valid = parse_count(optarg, letter == 'c' ? cpus : &settings->threads);
        else
            valid =
                letter != '?' && units_parse_duration(optarg, letter == 'd' ? &settings->duration_ns
                                                              : letter == 'p' ? &settings->period_ns
                                                                              : &settings->work_ns);
    }
    return valid && optind == argc - 1;
}

static void choose_cpus(struct settings *settings, int64_t wanted)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    int64_t skipped = CPU_COUNT(&allowed) - wanted;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && skipped-- <= 0)
            vec_push(&settings->cpus, cpu);
}

static int run(const struct act *act, const struct settings *settings, FILE *marks)
{
    cast actors = {0};
    act->cast(settings, &actors);
    int64_t end_ns = units_now_ns() + settings->duration_ns;
    vec_each (actor, &actors) {
        actor->end_ns = end_ns;
        int failure = pthread_create(&actor->handle, NULL, perform, actor);
        if (failure) {
            fprintf(stderr, "workload: cannot start a thread: %s\n", strerror(failure));
            _exit(1);
        }
    }
    vec_each (actor, &actors)
        pthread_join(actor->handle, NULL);
    vec_each (actor, &actors) {
        print_text(actor);
        if (marks)
            print_marks(marks, actor);
        vec_free(&actor->marks);
    }
    vec_free(&actors);
    return 0;
}

int main(int argc, char **argv)
{
    struct settings settings = {.duration_ns = 10 * SECOND};
    int64_t cpus = 2;
    const char *path = NULL;
    if (!parse_options(argc, argv, &settings, &cpus, &path))
        return usage();
    const struct act *act = acts;
    while (act->name && strcmp(act->name, argv[optind]) != 0)
        act++;
    if (!act->name)
        return usage();

    int status = 1;
    AUTO_FCLOSE FILE *marks = path ? fopen(path, "we") : NULL;
    choose_cpus(&settings, cpus);
    if (path && !marks)
        perror(path);
    else if (settings.cpus.count < act->least_cpus)
        fprintf(stderr, "workload: %s needs %zu CPUs\n", act->name, act->least_cpus);
    else
        status = run(act, &settings, marks);
    vec_free(&settings.cpus);
    return status;
}
