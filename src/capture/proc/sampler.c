#include "capture/proc/sampler.h"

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

void sampler_set_grid(struct sampler *sampler, int64_t start_ns, int64_t interval_ns)
{
    sampler->start_ns = start_ns;
    sampler->next = 0;
    sampler->interval_ns = interval_ns >= STEP_NS / 2 ? interval_ns : SECOND;
    sampler->steps = sampler->options->is_endless ? max64(1, sampler->interval_ns / SECOND)
                                                  : (sampler->interval_ns + STEP_NS - 1) / STEP_NS;
}

bool sampler_is_at_edge(const struct sampler *sampler)
{
    return sampler->next % sampler->steps == 0;
}

void sampler_init(struct sampler *sampler, const struct live_options *options)
{
    *sampler = (struct sampler){.options = options};
    sampler_set_grid(sampler, 0, options->interval_ns);
    sampler->has_frequency =
        proc_read_cpus(&sampler->cpus) && frequency_khz(sampler->cpus.items[0].cpu);
}

void sampler_free(struct sampler *sampler)
{
    vec_free(&sampler->cpus);
    vec_free(&sampler->threads);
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

static void read_threads(struct sampler *sampler, struct feed *feed, int64_t time_ns)
{
    sampler->threads.count = 0;
    sampler->options->pick_threads(sampler->options->context, &sampler->threads);
    vec_each (id, &sampler->threads) {
        struct proc_thread thread;
        if (proc_read_thread(id->pid, id->tid, &thread)) {
            add_counter(feed, time_ns, 0, id->tid, COUNTER_THREAD_SYSTEM, thread.system_ns);
            add_counter(feed, time_ns, 0, id->tid, COUNTER_THREAD_CPU,
                        thread.user_ns + thread.system_ns);
        }
    }
}

static void take_reading(struct sampler *sampler, struct feed *feed, int64_t time_ns, bool full)
{
    proc_read_cpus(&sampler->cpus);
    if (full)
        read_threads(sampler, feed, time_ns);
    vec_each (cpu, &sampler->cpus) {
        if (full && sampler->has_frequency)
            add_counter(feed, time_ns, cpu->cpu, 0, COUNTER_FREQUENCY_KHZ, frequency_khz(cpu->cpu));
        for (int counter = 0; counter < PROCSTAT_COUNTERS; counter++)
            add_counter(feed, time_ns, cpu->cpu, 0, counter, cpu->counters_ns[counter]);
    }
}

int64_t sampler_start(struct sampler *sampler, struct feed *feed)
{
    sampler->start_ns = units_now_ns();
    sampler->next = 1;
    take_reading(sampler, feed, sampler->start_ns, true);
    return sampler->start_ns;
}

int64_t sampler_due_ns(const struct sampler *sampler)
{
    return sampler->start_ns + sampler->next / sampler->steps * sampler->interval_ns +
           sampler->next % sampler->steps * (sampler->interval_ns / sampler->steps);
}

bool sampler_step(struct sampler *sampler, struct feed *feed, int64_t now_ns)
{
    int64_t due_ns = 0;
    bool full = false;
    for (; sampler_due_ns(sampler) <= now_ns; sampler->next++) {
        due_ns = sampler_due_ns(sampler);
        full |= sampler->next % sampler->steps % THREAD_STEPS == 0;
    }
    take_reading(sampler, feed, now_ns - due_ns <= PUNCTUAL_NS ? due_ns : now_ns, full);
    return full;
}

void sampler_finish(struct sampler *sampler, struct feed *feed, int64_t now_ns, int64_t end_ns)
{
    if (now_ns - end_ns <= PUNCTUAL_NS)
        take_reading(sampler, feed, end_ns, true);
}
