#include "report/distribution.h"

#include "base/histogram.h"
#include "base/memory.h"
#include "base/paged.h"

#define ROW struct bucket_row
#define ENDING(key_, ending, help_) \
    { \
        .key = (key_), .type = COLUMN_NUMBER, .offset = offsetof(ROW, endings[ending]), \
        .help = (help_) \
    }

static const struct column bucket_columns[] = {
    COLUMN(low, NULL, COLUMN_NUMBER, "the shortest length in it, in whole units"),
    COLUMN(high, NULL, COLUMN_NUMBER, "the longest"),
    COLUMN(count, NULL, COLUMN_NUMBER, "the sum of the rest"),
    ENDING("preempted", ENDING_PREEMPTED, "the thread left the CPU while still runnable"),
    ENDING("blocked", ENDING_BLOCKED, "it went to sleep"),
    ENDING("exited", ENDING_EXITED, "it ended"),
    ENDING("new", ENDING_NEW, "it had never run"),
    ENDING("idle", ENDING_IDLE, "it was the idle task, with -I"),
    ENDING("throttled", ENDING_THROTTLED, "a quota stopped it; if unseen, null and in preempted"),
    {0},
};

#undef ROW
#define ROW struct histogram_row

const struct column distribution_columns[] = {
    COLUMN(pid, NULL, COLUMN_NUMBER, "with -P or -L"),
    COLUMN(tid, NULL, COLUMN_NUMBER, "with -L"),
    COLUMN(pidns, NULL, COLUMN_NUMBER, "with --pidnss"),
    COLUMN(comm, NULL, COLUMN_TEXT, "with -P or -L"),
    COLUMN(unit, NULL, COLUMN_TEXT, "of the buckets: usecs or msecs"),
    COLUMN(count, NULL, COLUMN_NUMBER, "whole ones that ended in the interval"),
    COLUMN(total_ns, NULL, COLUMN_MS, "the sum of their lengths"),
    COLUMN(min_ns, NULL, COLUMN_MS, "the shortest"),
    COLUMN(p50_ns, NULL, COLUMN_MS, "the median, within 1%"),
    COLUMN(p90_ns, NULL, COLUMN_MS, "the 90th percentile, within 1%"),
    COLUMN(p99_ns, NULL, COLUMN_MS, "the 99th percentile, within 1%"),
    COLUMN(max_ns, NULL, COLUMN_MS, "the longest"),
    COLUMN(open_count, NULL, COLUMN_NUMBER, "others, of which an edge or a gap hides one end"),
    COLUMN(open_ns, NULL, COLUMN_MS, "their time inside the interval"),
    NESTED(buckets, bucket_columns, "from the first to the last that is not empty"),
    {0},
};

struct sample {
    struct histogram lengths;
    VEC(struct bucket_row) buckets;
    int64_t open_count, open_ns;
};

/* Its row has no buckets yet. */
struct summed_group {
    struct histogram_row row;
    size_t number; /* in the order that they began */
    size_t first_bucket, bucket_count;
};

struct group {
    struct summed_group sums;
    struct sample sample;
};

struct distribution {
    struct report report;
    struct distribution_options options;
    VEC(struct sample) by_slot; /* until a thread's end settles its name, process and scope */
    struct map groups;          /* to which more may come */
    struct group *all;          /* among those, with GROUP_ALL */
    struct strpool names;
    struct paged closed;  /* of struct summed_group */
    struct paged buckets; /* of those, without the empty ones */

    struct histogram_row row; /* the one that was fetched last */
    VEC(struct bucket_row) row_buckets;
};

const char *distribution_ending_name(enum ending ending)
{
    column_each (column, bucket_columns)
        if (column->offset == offsetof(struct bucket_row, endings) + ending * sizeof(int64_t))
            return column->key;
    return NULL;
}

static void free_sample(struct sample *sample)
{
    histogram_free(&sample->lengths);
    vec_free(&sample->buckets);
    *sample = (struct sample){0};
}

static struct group *group_at(struct distribution *distribution, uint64_t key)
{
    struct map_entry *entry = map_put(&distribution->groups, key);
    if (!entry->pointer) {
        struct group *group = entry->pointer = NEW(struct group);
        group->sums =
            (struct summed_group){{.pid = NO_VALUE, .tid = NO_VALUE, .pidns = NO_VALUE},
                                  distribution->groups.count + distribution->closed.count};
    }
    return entry->pointer;
}

/* Each CPU has an idle task of its own, though all have the id 0. */
static struct group *group_of_idle(struct distribution *distribution, int cpu)
{
    enum grouping grouping = distribution->options.grouping;
    struct group *group =
        group_at(distribution, grouping == GROUP_ALL ? 0 : UINT64_MAX - (uint64_t)cpu);
    if (grouping != GROUP_ALL && !group->sums.row.comm) {
        AUTO_FREE char *name = memory_printf("swapper/%d", cpu);
        group->sums.row.comm = strpool_add_text(&distribution->names, name);
        group->sums.row.pid = 0;
        group->sums.row.tid = grouping == GROUP_THREAD ? 0 : NO_VALUE;
    }
    return group;
}

static struct group *group_of(struct distribution *distribution, const struct thread *thread)
{
    enum grouping grouping = distribution->options.grouping;
    struct identity identity = thread_identity(thread);
    struct group *group = NULL;
    if (grouping == GROUP_ALL)
        return group_at(distribution, 0);
    if (grouping == GROUP_PIDNS) {
        group = group_at(distribution, (uint64_t)thread->pidns);
        group->sums.row.pidns = thread->pidns ? thread->pidns : NO_VALUE;
        return group;
    }
    if (grouping == GROUP_PROCESS && thread->process) {
        group = group_at(distribution, thread->process->serial);
        identity.tid = NO_VALUE;
        identity.comm = thread->process->name ? thread->process->name : identity.comm;
    } else {
        group = group_at(distribution, thread->serial);
    }
    group->sums.row.pid = identity.pid;
    group->sums.row.tid = identity.tid;
    group->sums.row.comm = identity.comm;
    return group;
}

static void add_episode(const struct distribution *distribution, struct sample *sample,
                        const struct episode *episode)
{
    if (!episode->whole) {
        int64_t inside_ns =
            episode->end_ns - max64(episode->start_ns, distribution->report.context.start_ns);
        sample->open_count += inside_ns > 0;
        sample->open_ns += max64(0, inside_ns);
        return;
    }
    int64_t length_ns = episode->end_ns - episode->start_ns;
    int64_t units = distribution->options.milliseconds ? length_ns / MS : length_ns / US;
    histogram_add(&sample->lengths, length_ns);
    vec_at(&sample->buckets, distribution_bucket(units))->endings[episode->ending]++;
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct distribution *distribution = (struct distribution *)sink;
    const struct distribution_options *options = &distribution->options;
    const struct scope *scope = distribution->report.context.scope;
    if (!scope_has_cpu(scope, episode->cpu))
        return;
    if (episode->kind == options->kind) {
        bool pooled = options->grouping == GROUP_ALL && !scope_limits_threads(scope);
        add_episode(distribution,
                    pooled ? &distribution->all->sample
                           : vec_at(&distribution->by_slot, episode->thread->slot),
                    episode);
    } else if (!scope_limits_threads(scope)) {
        add_episode(distribution, &group_of_idle(distribution, episode->cpu)->sample, episode);
    }
}

static void merge_sample(struct sample *into, const struct sample *from)
{
    histogram_merge(&into->lengths, &from->lengths);
    for (size_t i = 0; i < from->buckets.count; i++)
        for (int ending = 0; ending < ENDINGS; ending++)
            vec_at(&into->buckets, i)->endings[ending] += from->buckets.items[i].endings[ending];
    into->open_count += from->open_count;
    into->open_ns += from->open_ns;
}

/* Keeps only its figures, if there is such a group. */
static void close_group(struct distribution *distribution, uint64_t key)
{
    struct group *group = map_get(&distribution->groups, key);
    if (!group)
        return;
    const struct histogram *lengths = &group->sample.lengths;
    struct histogram_row *row = &group->sums.row;
    row->unit = distribution->options.milliseconds ? "msecs" : "usecs";
    row->count = lengths->count;
    row->total_ns = lengths->total;
    row->min_ns = lengths->count ? lengths->min : NO_VALUE;
    row->p50_ns = histogram_percentile(lengths, 50);
    row->p90_ns = histogram_percentile(lengths, 90);
    row->p99_ns = histogram_percentile(lengths, 99);
    row->max_ns = histogram_percentile(lengths, 100);
    row->open_count = group->sample.open_count;
    row->open_ns = group->sample.open_ns;

    group->sums.first_bucket = distribution->buckets.count;
    vec_each (bucket, &group->sample.buckets) {
        bucket->low = INT64_C(1) << (bucket - group->sample.buckets.items);
        for (int ending = 0; ending < ENDINGS; ending++)
            bucket->count += bucket->endings[ending];
        if (bucket->count)
            paged_push(&distribution->buckets, bucket);
    }
    group->sums.bucket_count = distribution->buckets.count - group->sums.first_bucket;
    paged_push(&distribution->closed, &group->sums);
    free_sample(&group->sample);
    free(group);
    map_remove(&distribution->groups, key);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct distribution *distribution = (struct distribution *)sink;
    enum grouping grouping = distribution->options.grouping;
    struct sample *sample = vec_at(&distribution->by_slot, thread->slot);
    if ((sample->lengths.count || sample->open_count) &&
        scope_has_thread(distribution->report.context.scope, thread))
        merge_sample(&group_of(distribution, thread)->sample, sample);
    free_sample(sample);
    if (grouping == GROUP_THREAD || grouping == GROUP_PROCESS)
        close_group(distribution, thread->serial);
    if (grouping == GROUP_PROCESS && thread->process && thread->process->threads == 1)
        close_group(distribution, thread->process->serial);
}

static const void *fetch_row(void *source, size_t index)
{
    struct distribution *distribution = source;
    const struct summed_group *group = paged_get(&distribution->closed, index);
    __auto_type buckets = &distribution->row_buckets;
    buckets->count = 0;
    for (size_t i = 0; i < group->bucket_count; i++) {
        const struct bucket_row *saved = paged_get(&distribution->buckets, group->first_bucket + i);
        *vec_at(buckets, distribution_bucket(saved->low)) = *saved;
    }
    for (size_t i = 0; i < buckets->count; i++) {
        struct bucket_row *bucket = &buckets->items[i];
        bucket->low = i ? INT64_C(1) << i : 0;
        bucket->high = (INT64_C(2) << i) - 1;
        bucket->endings[ENDING_THROTTLED] = report_if_seen(&distribution->report, SEES_THROTTLING,
                                                           bucket->endings[ENDING_THROTTLED]);
    }
    distribution->row = group->row;
    distribution->row.buckets = TABLE("buckets", bucket_columns, buckets);
    return &distribution->row;
}

static int compare_rows(const struct histogram_row *a, const struct histogram_row *b)
{
    if (a->tid != b->tid)
        return compare64(a->tid, b->tid);
    if (a->pid != b->pid)
        return compare64(a->pid, b->pid);
    return a->pidns != b->pidns ? compare64(a->pidns, b->pidns)
                                : compare64(b->total_ns, a->total_ns);
}

static int compare_groups(const void *left, const void *right)
{
    const struct summed_group *a = left, *b = right;
    int order = compare_rows(&a->row, &b->row);
    return order ? order : compare64((int64_t)a->number, (int64_t)b->number);
}

static void close_groups(struct distribution *distribution)
{
    VEC(uint64_t) keys = {0};
    map_each (entry, &distribution->groups)
        vec_push(&keys, entry->key);
    vec_each (key, &keys)
        close_group(distribution, *key);
    vec_free(&keys);
}

static void finish(struct report *report, const struct period *period)
{
    struct distribution *distribution = (struct distribution *)report;
    close_groups(distribution);
    paged_sort(&distribution->closed, compare_groups);
    report->tables[0] = FETCHED_TABLE("histograms", distribution_columns,
                                      distribution->closed.count, fetch_row, distribution);
    report->tables[0].has_nested = true;
}

static void release(struct report *report)
{
    struct distribution *distribution = (struct distribution *)report;
    close_groups(distribution);
    vec_each (sample, &distribution->by_slot)
        free_sample(sample);
    vec_free(&distribution->by_slot);
    vec_free(&distribution->row_buckets);
    map_free(&distribution->groups);
    paged_free(&distribution->closed);
    paged_free(&distribution->buckets);
    strpool_free(&distribution->names);
}

struct report *distribution_report_create(const struct analysis_context *context,
                                          const struct distribution_options *options)
{
    enum episode_kind of_idle = options->kind == EPISODE_SLICE ? EPISODE_IDLE : EPISODE_BUSY;
    const struct report prototype = {
        .sink = {.episode = on_episode,
                 .thread_done = on_done,
                 .unwanted_episodes =
                     ~(1U << options->kind | (unsigned)options->include_idle << of_idle)},
        .finish = finish,
        .release = release,
    };
    struct distribution *distribution = report_create(sizeof(*distribution), &prototype, context);
    distribution->options = *options;
    distribution->closed = PAGED(struct summed_group);
    distribution->buckets = PAGED(struct bucket_row);
    if (options->grouping == GROUP_ALL)
        distribution->all = group_at(distribution, 0);
    return &distribution->report;
}
