#include "analysis/stalls/cpu_log.h"

#include "analysis/graph/activity.h"

/* Entries in the lists of one kind, on all CPUs together. */
#define MOST_IF_COMPLETE 262144
#define MOST_OTHERWISE 8192
#define FEWEST_EACH 256
/* The same for those that are saved at a time. */
#define CHUNKED 4096
#define FEWEST_CHUNKED 32
/* Only a crowd of shorter ones can make a stall that is worth a finding. */
#define LEAST_OTHERWISE_NS (200 * US)
/* A busy CPU that misses this many ticks in a row was not running. */
#define MISSED_TICKS 2
/* A silence counts against this many timely interrupts, and past the limit it is the CPU's habit.
 */
#define SILENCE_WEIGHT 3
#define MOST_SILENCES 16

void cpu_log_init(struct cpu_log *log, const struct analysis_context *context, bool is_complete)
{
    log->info = context->info;
    log->least_ns = is_complete ? 1 : LEAST_OTHERWISE_NS;
    int64_t cpus = max64(2, context->cpu_count);
    size_t most =
        (size_t)max64(FEWEST_EACH, (is_complete ? MOST_IF_COMPLETE : MOST_OTHERWISE) / cpus);
    log->store = (struct entry_store){PAGED(struct log_entry), most,
                                      (size_t)max64(FEWEST_CHUNKED, CHUNKED / cpus)};
    log->sample_store = (struct entry_store){PAGED(struct log_entry),
                                             (size_t)max64(MOST_OTHERWISE, (int64_t)most), CHUNKED};
}

void cpu_log_free(struct cpu_log *log)
{
    vec_each (cpu, &log->cpus) {
        entry_list_free(&cpu->holders);
        entry_list_free(&cpu->irqs);
    }
    vec_free(&log->cpus);
    entry_list_free(&log->samples);
    paged_free(&log->store.entries);
    paged_free(&log->sample_store.entries);
}

void cpu_log_span(struct cpu_log *log, const struct span *span)
{
    struct cpu_past *cpu = vec_at(&log->cpus, span->cpu);
    cpu->heard_ns = span->end_ns;
    if (span->end_ns - span->start_ns >= log->least_ns)
        entry_list_add(&log->store, &cpu->holders,
                       (struct log_entry){span->start_ns, span->end_ns,
                                          span->thread ? span->thread->serial : 0,
                                          .is_unknown = span->term == TERM_UNKNOWN});
}

/* A guest is not told when it loses a CPU, but the tick then falls silent. Under nohz_full a busy
 * CPU is silent all the time, so the interrupts before must have come as they should. */
static void note_silence(struct cpu_log *log, struct cpu_past *cpu, int64_t end_ns)
{
    const struct source_info *info = log->info;
    int64_t silent_ns = end_ns - cpu->heard_ns;
    if (silent_ns <= MISSED_TICKS * info->tick_ns) {
        cpu->silences -= cpu->silences > 0;
    } else if (cpu->heard_ns) {
        if (cpu->silences < MOST_SILENCES)
            entry_list_add(&log->store, &cpu->irqs,
                           (struct log_entry){cpu->heard_ns + info->tick_ns, end_ns});
        cpu->silences = (int)min64(cpu->silences + SILENCE_WEIGHT, 2 * (int64_t)MOST_SILENCES);
    }
}

void cpu_log_irq(struct cpu_log *log, const struct irq_span *span)
{
    struct cpu_past *cpu = vec_at(&log->cpus, span->cpu);
    cpu->has_tick |= span->irq->is_timer && span->irq->class != IRQ_SOFT;
    if (span->victim && cpu->has_tick && cpu_log_sees_steal(log->info))
        note_silence(log, cpu, span->start_ns);
    cpu->heard_ns = span->end_ns;
    if (span->end_ns - span->start_ns >= log->least_ns)
        entry_list_add(&log->store, &cpu->irqs,
                       (struct log_entry){span->start_ns, span->end_ns,
                                          span->victim ? span->victim->serial : 0,
                                          .irq = span->irq});
}

void cpu_log_mark(struct cpu_log *log, const struct mark *mark)
{
    if (mark->time_ns && activity_is_time_sample(mark, log->info))
        entry_list_add(&log->sample_store, &log->samples,
                       (struct log_entry){mark->time_ns, mark->time_ns + 1, mark->thread->serial,
                                          .stack = mark->stack,
                                          .cgroup = thread_cgroup(mark->thread)});
}
