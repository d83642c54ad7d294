#include "page/timeline_tracks.h"

#define ROW struct timeline_reading

static const struct column reading_columns[] = {
    COLUMN(end_ns, NULL, COLUMN_MS, "when it was taken"),
    COLUMN(span_ns, NULL, COLUMN_MS, "the time since the one before"),
    COLUMN(claimed_ns, NULL, COLUMN_MS, "the busy time that it claims"),
    COLUMN(total_ns, NULL, COLUMN_MS, "what top divides that by"),
    COLUMN(steal_ns, NULL, COLUMN_MS, "taken by the hypervisor"),
    {0},
};

#undef ROW
#define ROW struct timeline_track

static const struct column cpu_columns[] = {
    COLUMN(cpu, NULL, COLUMN_NUMBER, "its number"),
    COLUMN(in_scope, NULL, COLUMN_NUMBER, "1 if `cpus` would list it"),
    COLUMN(intervals, NULL, COLUMN_NUMBER, "how many it has"),
    NESTED(readings, reading_columns, "of /proc/stat"),
    {0},
};

static const struct column thread_columns[] = {
    {.key = "tid", .type = COLUMN_NUMBER, .offset = offsetof(ROW, who.tid)},
    {.key = "pid", .type = COLUMN_NUMBER, .offset = offsetof(ROW, who.pid)},
    TEXT_AT("comm", who.comm, "its last name"),
    COLUMN(program, NULL, COLUMN_TEXT, "its process's"),
    COLUMN(cgroup, NULL, COLUMN_TEXT, "its last"),
    COLUMN(in_scope, NULL, COLUMN_NUMBER, "1 if `threads` would list it"),
    COLUMN(intervals, NULL, COLUMN_NUMBER, "how many it has"),
    COLUMN(role, NULL, COLUMN_NUMBER, "in the wait graph, from 1; 0 if that has pooled it"),
    NESTED(readings, reading_columns, "of utime + stime"),
    {0},
};

static const struct timeline_track nobody = {.who = {NO_VALUE, NO_VALUE}};

uint32_t timeline_tracks_number(struct timeline_tracks *tracks, uint64_t serial)
{
    if (!tracks->threads.count)
        vec_push(&tracks->threads, nobody);
    size_t number = map_index(&tracks->numbers, serial, tracks->threads.count);
    if (number == tracks->threads.count)
        vec_push(&tracks->threads, nobody);
    return (uint32_t)number;
}

static struct timeline_track *track_of(struct timeline_tracks *tracks, const struct thread *thread)
{
    uint32_t number = timeline_tracks_number(tracks, thread->serial);
    return &tracks->threads.items[number];
}

/* A reading on the edge between two steps belongs to the first. */
static void add_reading(struct timeline_track *track, struct timeline_reading reading,
                        int64_t step_ns)
{
    size_t count = track->list.count;
    const struct timeline_reading *last = count ? &track->list.items[count - 1] : NULL;
    if (last && (last->end_ns - 1) / step_ns == (reading.end_ns - 1) / step_ns) {
        reading.span_ns += last->span_ns;
        reading.claimed_ns += last->claimed_ns;
        reading.total_ns += last->total_ns;
        reading.steal_ns += last->steal_ns;
        track->list.count--;
    }
    vec_push(&track->list, reading);
}

void timeline_tracks_read(struct timeline_tracks *tracks, const struct reading *reading,
                          int64_t start_ns, int64_t step_ns)
{
    add_reading(
        reading->thread ? track_of(tracks, reading->thread) : vec_at(&tracks->cpus, reading->cpu),
        (struct timeline_reading){reading->end_ns - start_ns, reading->span_ns, reading->claimed_ns,
                                  reading->thread ? reading->span_ns : reading->columns_ns,
                                  reading->steal_ns},
        step_ns);
}

void timeline_tracks_name(struct timeline_tracks *tracks, const struct thread *thread,
                          struct scope *scope)
{
    struct timeline_track *track = track_of(tracks, thread);
    track->who = thread_identity(thread);
    track->program = thread_program(thread);
    track->cgroup = thread_cgroup(thread);
    track->in_scope = scope_has_thread(scope, thread) && track->on_scoped_cpu;
    track->is_kept |= track->in_scope;
}

void timeline_tracks_set_roles(struct timeline_tracks *tracks, const struct graph *graph)
{
    for (size_t role = 0; role < graph->roles.count; role++) {
        vec_each (thread, &graph->roles.items[role]->threads) {
            if ((*thread)->pooled)
                continue;
            uint32_t number = timeline_tracks_number(tracks, (*thread)->serial);
            tracks->threads.items[number].role = (int64_t)role + 1;
        }
    }
}

/* The step may have grown since the first readings were added. */
static void finish_readings(struct timeline_track *track, int64_t step_ns)
{
    size_t count = track->list.count;
    track->list.count = 0;
    for (size_t i = 0; i < count; i++)
        add_reading(track, track->list.items[i], step_ns);
    track->readings = TABLE("readings", reading_columns, &track->list);
}

void timeline_tracks_describe(struct timeline_tracks *tracks,
                              const struct analysis_context *context, int64_t step_ns,
                              struct table tables[2])
{
    for (int cpu = 0; cpu < ledger_cpu_limit(context->ledger); cpu++) {
        struct timeline_track *track = vec_at(&tracks->cpus, cpu);
        track->cpu = cpu;
        track->in_scope = scope_has_cpu(context->scope, cpu);
        finish_readings(track, step_ns);
    }
    vec_each (track, &tracks->threads) {
        if (!track->is_kept) {
            track->list.count = 0;
            *track = (struct timeline_track){.who = nobody.who, .list = track->list};
        }
        finish_readings(track, step_ns);
    }
    tables[0] = TABLE("cpus", cpu_columns, &tracks->cpus);
    tables[1] = TABLE("threads", thread_columns, &tracks->threads);
}

static void free_list(timeline_track_list *list)
{
    vec_each (track, list)
        vec_free(&track->list);
    vec_free(list);
}

void timeline_tracks_free(struct timeline_tracks *tracks)
{
    free_list(&tracks->cpus);
    free_list(&tracks->threads);
    map_free(&tracks->numbers);
}
