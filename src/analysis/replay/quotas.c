/* The limits that throttled threads in an excerpt, as rates. An excerpt seldom holds a whole number
 * of a quota's periods, so one that was felt throughout gets the rate that its threads had there.
 */
#include "analysis/replay/script.h"

/* The kernel's default. */
#define PERIOD_NS (100 * MS)

struct usage {
    int64_t run_ns, start_ns, end_ns;
    int64_t allowed_ns; /* in each second; 0 if unknown */
    double throttled;   /* the largest share of a thread's time */
};

static uint64_t limit_of(const struct thread_activity *thread)
{
    const char *cgroup = thread->limits[LIMIT_CPU].cgroup;
    return priority_is_realtime(thread->priority) ? (uint64_t)activity_main_cpu(thread) + 1
                                                  : (uintptr_t)(cgroup ? cgroup : thread->cgroup);
}

static void add_usage(struct usage *usage, const struct script *script,
                      const struct sequence *sequence)
{
    sequence_each (action, script, sequence) {
        if (!action->run_ns && (action->kind != ACTION_END || !sequence->throttled_ns))
            continue;
        int64_t start_ns =
            action->previous ? script_action(script, action->previous)->end_ns : sequence->start_ns;
        usage->start_ns = usage->run_ns ? min64(usage->start_ns, start_ns) : start_ns;
        usage->end_ns = max64(usage->end_ns, start_ns < action->start_ns ? action->start_ns : 0);
        usage->run_ns += action->run_ns;
    }
    double throttled = ratio(sequence->throttled_ns, script->length_ns);
    usage->throttled = throttled > usage->throttled ? throttled : usage->throttled;
    if (!priority_is_realtime(sequence->thread->priority))
        usage->allowed_ns = max64(usage->allowed_ns, sequence->thread->limits[LIMIT_CPU].value);
}

void script_find_quotas(struct script *script)
{
    struct map numbers = {0};
    VEC(struct usage) usages = {0};
    vec_each (sequence, &script->sequences)
        if (sequence->thread && sequence->throttled_ns)
            map_index(&numbers, limit_of(sequence->thread), numbers.count);
    vec_each (sequence, &script->sequences) {
        const struct thread_activity *thread = sequence->thread;
        const struct map_entry *entry = thread ? map_find(&numbers, limit_of(thread)) : NULL;
        /* Without cgroups, only those that were throttled are known to be in it. */
        if (!entry || (!entry->key && !thread->throttled_ns))
            continue;
        sequence->quota = (uint32_t)entry->number;
        add_usage(vec_at(&usages, entry->number - 1), script, sequence);
    }
    vec_each (usage, &usages) {
        bool is_felt = usage->throttled >= A_PART || !usage->allowed_ns;
        double cpus =
            is_felt ? ratio(max64(1, usage->run_ns), max64(1, usage->end_ns - usage->start_ns))
                    : ratio(usage->allowed_ns, SECOND);
        vec_push(&script->quotas,
                 (struct quota){cpus, cpus * PERIOD_NS, is_felt ? 0 : cpus * PERIOD_NS});
    }
    vec_free(&usages);
    map_free(&numbers);
}
