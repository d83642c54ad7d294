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

/* The address holds until the next call. */
static struct timeline_track *track_of(struct timeline_tracks *tracks, uint64_t serial)
{
    struct timeline_track *track = paged_map_at(&tracks->threads, serial);
    if (track->record.number >= tracks->uses.count) {
        track->who = nobody.who;
        *vec_at(&tracks->uses, track->record.number) = (struct timeline_use){0};
    }
    return track;
}

uint32_t timeline_tracks_number(struct timeline_tracks *tracks, uint64_t serial)
{
    return track_of(tracks, serial)->record.number;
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
    add_reading(reading->thread ? track_of(tracks, reading->thread->serial)
                                : vec_at(&tracks->cpus, reading->cpu),
                (struct timeline_reading){
                    reading->end_ns - start_ns, reading->span_ns, reading->claimed_ns,
                    reading->thread ? reading->span_ns : reading->columns_ns, reading->steal_ns},
                step_ns);
}

void timeline_tracks_name(struct timeline_tracks *tracks, const struct thread *thread,
                          const struct analysis_context *context)
{
    struct timeline_track *track = track_of(tracks, thread->serial);
    struct timeline_use *use = &tracks->uses.items[track->record.number];
    track->who = thread_identity(thread);
    track->program = thread_program(thread);
    track->cgroup = thread_cgroup(thread);
    track->in_scope = scope_has_thread(context->scope, thread) && use->on_scoped_cpu;
    use->is_kept |= track->in_scope;
    if (!ledger_is_cutting(context->ledger))
        paged_map_close(&tracks->threads, thread->serial);
}

void timeline_tracks_set_roles(struct timeline_tracks *tracks, const struct graph *graph)
{
    for (size_t role = 0; role < graph->roles.count; role++) {
        vec_each (thread, &graph->roles.items[role]->threads) {
            if (!(*thread)->pooled)
                track_of(tracks, (*thread)->serial)->role = (int64_t)role + 1;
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

static const void *fetch_thread(void *source, size_t number)
{
    struct timeline_tracks *tracks = source;
    const struct timeline_use *use = &tracks->uses.items[number];
    tracks->row = use->is_kept
                      ? *(const struct timeline_track *)paged_map_numbered(&tracks->threads, number)
                      : nobody;
    tracks->row.intervals = use->intervals;
    tracks->row.readings = TABLE("readings", reading_columns, &tracks->row.list);
    return &tracks->row;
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
    for (size_t number = 1; number < tracks->uses.count; number++)
        finish_readings(paged_map_numbered(&tracks->threads, number), step_ns);
    tables[0] = TABLE("cpus", cpu_columns, &tracks->cpus);
    tables[1] = FETCHED_TABLE("threads", thread_columns, tracks->uses.count, fetch_thread, tracks);
}

void timeline_tracks_free(struct timeline_tracks *tracks)
{
    vec_each (track, &tracks->cpus)
        vec_free(&track->list);
    for (size_t number = 1; number < tracks->uses.count; number++) {
        struct timeline_track *track = paged_map_numbered(&tracks->threads, number);
        vec_free(&track->list);
    }
    vec_free(&tracks->cpus);
    vec_free(&tracks->uses);
    paged_map_free(&tracks->threads);
}
