#include "diagnosis/input.h"

#include "base/memory.h"

static int compare_cpu(const void *key, const void *row)
{
    return compare64(*(const int *)key, ((const struct cpu_row *)row)->cpu);
}

const struct cpu_row *input_cpu(const struct diagnosis_input *input, int cpu)
{
    return input->cpu_count
               ? bsearch(&cpu, input->cpus, input->cpu_count, sizeof(*input->cpus), compare_cpu)
               : NULL;
}

bool input_concerns(const struct diagnosis_input *input, const struct thread_activity *thread)
{
    return thread->in_scope && scope_has_cpu(input->context->scope, activity_main_cpu(thread));
}

bool input_is_narrowed(const struct diagnosis_input *input)
{
    return scope_limits_threads(input->context->scope);
}

/* A source that sees only some threads has what top would say. */
double input_idle_cpus(const struct diagnosis_input *input, const char *list)
{
    double idle = 0;
    for (const struct cpu_row *row = input->cpus; row < input->cpus + input->cpu_count; row++) {
        if (!cpu_list_has(list, (int)row->cpu))
            continue;
        if (!input->context->info->per_task)
            idle += ratio(row->idle_ns, row->wall_ns - row->unknown_ns);
        else if (row->procstat_busy_ns != NO_VALUE)
            idle += 1 - ratio(row->procstat_busy_ns, row->procstat_total_ns);
        else
            return -1;
    }
    return idle;
}

int64_t input_idle_ns(const struct diagnosis_input *input, enum cause cause,
                      const struct place *place)
{
    const struct link *link = link_child_at(idle_cause(input->idle, cause)->root, place);
    return link ? link->ns : 0;
}

double *input_scoped_shares(const struct diagnosis_input *input)
{
    const struct scope *scope = input->context->scope;
    double *shares = memory_zeroed(input->cpu_count, sizeof(double));
    vec_each (thread, &input->activity->threads) {
        vec_each (placement, &thread->placements) {
            const struct cpu_row *row = input_cpu(input, placement->cpu);
            if (row && thread->in_scope && scope_has_cpu(scope, placement->cpu))
                shares[row - input->cpus] += ratio(placement->on_cpu_ns, row->busy_ns);
        }
    }
    return shares;
}
