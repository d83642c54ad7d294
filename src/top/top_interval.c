#include "top/top_interval.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"

static int16_t percent(int64_t part, int64_t whole)
{
    return (int16_t)(part == NO_VALUE || whole <= 0 ? -1
                                                    : lround(fmin(100, 100 * ratio(part, whole))));
}

/* Intervals that a CPU was not in leave a gap. */
static void extend(struct top_trail *trail, int64_t interval_datas, int16_t truth, int16_t claimed)
{
    for (; trail->count <= interval_datas; trail->count++) {
        memmove(trail->truth, trail->truth + 1, sizeof(trail->truth) - sizeof(truth));
        memmove(trail->claimed, trail->claimed + 1, sizeof(trail->claimed) - sizeof(claimed));
        trail->truth[TOP_HISTORY - 1] = trail->claimed[TOP_HISTORY - 1] = -1;
    }
    trail->truth[TOP_HISTORY - 1] = truth;
    trail->claimed[TOP_HISTORY - 1] = claimed;
}

static struct top_cpu note_cpu(const struct top_interval *interval_data, const struct cpu_row *row,
                               struct top_trail *trail)
{
    bool is_known = interval_data->per_task || 2 * row->unknown_ns <= row->wall_ns;
    trail->count = max64(trail->count, interval_data->number - TOP_HISTORY);
    extend(trail, interval_data->number, percent(is_known ? row->busy_ns : NO_VALUE, row->wall_ns),
           percent(row->procstat_busy_ns, row->procstat_total_ns));
    return (struct top_cpu){*row, *trail};
}

static const char *describe_scope(const struct scope *scope, struct strpool *strings)
{
    AUTO_FREE char *text = scope_describe(scope);
    return thread_detail_keep(strings, text);
}

/* The most telling part comes first, as a narrow screen cuts the rest. */
static const char *name_short_lived(const struct thread_row *row, struct strpool *strings)
{
    AUTO_FREE char *name = memory_printf(
        "%s < %s[%" PRId64 "], %" PRId64 " short-lived", row->script ? row->script : "-",
        row->parent_comm ? row->parent_comm : "-", row->ppid, row->short_lived);
    return thread_detail_keep(strings, name);
}

struct top_interval *top_interval_create(const struct analysis_context *context,
                                         const struct period *period, const struct table *cpus,
                                         const struct table *threads, struct top_history *history)
{
    struct top_interval *interval_data = NEW(struct top_interval);
    *interval_data = (struct top_interval){
        .number = history->interval_datas++,
        .start_ns = period->start_ns,
        .end_ns = period->end_ns,
        .window_ns = period->window_ns,
        .realtime_offset_ns = context->info->realtime_offset_ns,
        .sees = context->info->sees,
        .per_task = context->info->per_task,
    };
    struct strpool *strings = &interval_data->strings;
    interval_data->path = thread_detail_keep(strings, context->info->path);
    interval_data->scope = describe_scope(context->scope, strings);

    for (size_t i = 0; i < cpus->count; i++) {
        const struct cpu_row *row = table_row(cpus, i);
        vec_push(&interval_data->cpus,
                 note_cpu(interval_data, row, vec_at(&history->cpus, row->cpu)));
    }
    interval_data->all = note_cpu(interval_data, cpus->total, &history->all);
    interval_data->all.row.cpu = NO_VALUE;

    vec_reserve(&interval_data->threads, threads->count);
    for (size_t i = 0; i < threads->count; i++) {
        struct thread_row row = *(const struct thread_row *)table_row(threads, i);
        row.comm = thread_detail_keep(strings, row.comm);
        row.process_name = thread_detail_keep(strings, row.process_name);
        row.parent_comm = thread_detail_keep(strings, row.parent_comm);
        row.script = thread_detail_keep(strings, row.script);
        if (row.short_lived)
            row.comm = name_short_lived(&row, strings);
        row.cgroup = thread_detail_keep(strings, row.cgroup);
        row.cgroup_name = thread_detail_keep(strings, row.cgroup_name);
        vec_push(&interval_data->threads, row);
    }
    return interval_data;
}

void top_interval_destroy(struct top_interval *interval_data)
{
    if (!interval_data)
        return;
    strpool_free(&interval_data->strings);
    vec_free(&interval_data->cpus);
    vec_free(&interval_data->threads);
    vec_free(&interval_data->findings);
    vec_free(&interval_data->limits);
    thread_detail_free_list(&interval_data->details);
    free(interval_data);
}
