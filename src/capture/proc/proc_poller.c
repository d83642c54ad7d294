#include "capture/proc/proc_poller.h"

#include "base/units.h"
#include "base/util.h"

#define STEP_NS (100 * MS)
/* Threads cost a file each, so they are read on every fifth step. */
#define THREAD_STEPS 5
/* /proc counts in steps of 10 ms, so a reading this late still stands for the time it was due. */
#define PUNCTUAL_NS (20 * MS)

static int64_t frequency_khz(int cpu)
{
    char text[32];
    int64_t khz = 0;
    if (proc_read(text, sizeof(text), "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq",
                  cpu))
        units_parse_integer(text, INT32_MAX, &khz);
    return khz;
}

void proc_poller_set_grid(struct proc_poller *poller, int64_t start_ns, int64_t interval_ns)
{
    poller->start_ns = start_ns;
    poller->next = 0;
    poller->interval_ns = interval_ns >= STEP_NS / 2 ? interval_ns : SECOND;
    poller->steps = poller->options->is_endless ? max64(1, poller->interval_ns / SECOND)
                                                : (poller->interval_ns + STEP_NS - 1) / STEP_NS;
}

bool proc_poller_is_at_edge(const struct proc_poller *poller)
{
    return poller->next % poller->steps == 0;
}

void proc_poller_init(struct proc_poller *poller, const struct live_options *options)
{
    *poller = (struct proc_poller){.options = options};
    proc_poller_set_grid(poller, 0, options->interval_ns);
    poller->has_frequency =
        proc_read_cpus(&poller->cpus) && frequency_khz(poller->cpus.items[0].cpu);
}

void proc_poller_free(struct proc_poller *poller)
{
    vec_free(&poller->cpus);
    vec_free(&poller->threads);
}

static void add_counter(struct feed *feed, int64_t time_ns, int cpu, int32_t tid,
                        enum counter counter, int64_t value)
{
    feed_add(feed, (struct event){.time_ns = time_ns,
                                  .kind = EVENT_COUNTER,
                                  .cpu = (uint16_t)cpu,
                                  .tid = tid,
                                  .flags = (uint8_t)counter,
                                  .value = value});
}

static void read_threads(struct proc_poller *poller, struct feed *feed, int64_t time_ns)
{
    poller->threads.count = 0;
    poller->options->pick_threads(poller->options->context, &poller->threads);
    vec_each (id, &poller->threads) {
        struct proc_thread thread;
        if (proc_read_thread(id->pid, id->tid, &thread)) {
            add_counter(feed, time_ns, 0, id->tid, COUNTER_THREAD_SYSTEM, thread.system_ns);
            add_counter(feed, time_ns, 0, id->tid, COUNTER_THREAD_CPU,
                        thread.user_ns + thread.system_ns);
        }
    }
}

static void take_reading(struct proc_poller *poller, struct feed *feed, int64_t time_ns, bool full)
{
    proc_read_cpus(&poller->cpus);
    if (full && !(poller->options->spared & SPARE_THREAD_COUNTERS))
        read_threads(poller, feed, time_ns);
    vec_each (cpu, &poller->cpus) {
        if (full && poller->has_frequency)
            add_counter(feed, time_ns, cpu->cpu, 0, COUNTER_FREQUENCY_KHZ, frequency_khz(cpu->cpu));
        for (int counter = 0; counter < PROCSTAT_COUNTERS; counter++)
            add_counter(feed, time_ns, cpu->cpu, 0, counter, cpu->counters_ns[counter]);
    }
}

int64_t proc_poller_start(struct proc_poller *poller, struct feed *feed)
{
    poller->start_ns = units_now_ns();
    poller->next = 1;
    take_reading(poller, feed, poller->start_ns, true);
    return poller->start_ns;
}

int64_t proc_poller_due_ns(const struct proc_poller *poller)
{
    return poller->start_ns + poller->next / poller->steps * poller->interval_ns +
           poller->next % poller->steps * (poller->interval_ns / poller->steps);
}

bool proc_poller_step(struct proc_poller *poller, struct feed *feed, int64_t now_ns)
{
    int64_t due_ns = 0;
    bool full = false;
    for (; proc_poller_due_ns(poller) <= now_ns; poller->next++) {
        due_ns = proc_poller_due_ns(poller);
        full |= poller->next % poller->steps % THREAD_STEPS == 0;
    }
    take_reading(poller, feed, now_ns - due_ns <= PUNCTUAL_NS ? due_ns : now_ns, full);
    return full;
}

void proc_poller_finish(struct proc_poller *poller, struct feed *feed, int64_t now_ns,
                        int64_t end_ns)
{
    if (now_ns - end_ns <= PUNCTUAL_NS)
        take_reading(poller, feed, end_ns, true);
}
