#include "page/html_columns.h"

#include "page/html_part.h"
#include "render/json.h"

#define CHUNK_ENTRIES 16384

/* What an entry's byte of flags holds. */
#define EACH_FLAG(X) \
    X(TIME_MASK, 3) \
    X(TIME_IS_LATEST, 0) \
    X(TIME_FROM_LATEST, 1) \
    X(TIME_FROM_TRACK, 2) \
    X(THREAD_MASK, 3 << 2) \
    X(THREAD_IS_SAME, 0 << 2) \
    X(THREAD_IS_OF_CPU, 1 << 2) \
    X(THREAD_IS_NONE, 2 << 2) \
    X(THREAD_IS_GIVEN, 3 << 2) \
    X(HAS_CPU, 1 << 4) \
    X(HAS_WAKER, 1 << 5) \
    X(HAS_AMOUNT, 1 << 6) \
    X(IS_JOINED, 1 << 7)

#define ENUMERATOR(name, value) name = (value),
enum { EACH_FLAG(ENUMERATOR) };

struct cpu_memory {
    int64_t end_ns;
    uint32_t thread; /* of its last entry */
};

struct encoder {
    struct paged store;
    struct paged_list columns[HTML_COLUMNS];
    int64_t latest_ns;
    uint32_t thread;
    int32_t cpu;
    VEC(struct cpu_memory) cpus; /* by number, plus 1 */
    VEC(int64_t) thread_ends_ns;
};

/* An entry that has no CPU leaves the last one in force, unless it is a point. */
static unsigned put_cpu(struct encoder *encoder, const struct timeline_entry *entry)
{
    if (entry->cpu == encoder->cpu || (entry->cpu < 0 && !entry->is_point))
        return 0;
    encoder->cpu = entry->cpu;
    bytes_put_varint(&encoder->columns[HTML_CPUS].unsaved, (uint64_t)entry->cpu + 1);
    return HAS_CPU;
}

static unsigned put_threads(struct encoder *encoder, struct cpu_memory *cpu,
                            const struct timeline_entry *entry)
{
    unsigned flags = entry->thread == encoder->thread ? THREAD_IS_SAME
                     : !entry->thread                 ? THREAD_IS_NONE
                     : entry->thread == cpu->thread   ? THREAD_IS_OF_CPU
                                                      : THREAD_IS_GIVEN;
    if (flags == THREAD_IS_GIVEN)
        bytes_put_varint(&encoder->columns[HTML_THREADS].unsaved, entry->thread);
    if (entry->waker)
        bytes_put_varint(&encoder->columns[HTML_THREADS].unsaved, entry->waker);
    encoder->thread = cpu->thread = entry->thread;
    return flags | (entry->waker ? HAS_WAKER : 0);
}

/* `track_ns` is where the last interval of the entry's track ended. */
static unsigned put_times(struct encoder *encoder, const struct timeline_entry *entry,
                          int64_t track_ns)
{
    unsigned flags = entry->time_ns == encoder->latest_ns ? TIME_IS_LATEST : TIME_FROM_LATEST;
    uint64_t value = timeline_zigzag(entry->time_ns - encoder->latest_ns);
    if (entry->time_ns >= track_ns && (uint64_t)(entry->time_ns - track_ns) < value) {
        flags = TIME_FROM_TRACK;
        value = (uint64_t)(entry->time_ns - track_ns);
    }
    if (flags != TIME_IS_LATEST) {
        vec_push(&encoder->columns[HTML_LOW_TIMES].unsaved, (uint8_t)value);
        bytes_put_varint(&encoder->columns[HTML_HIGH_TIMES].unsaved, value >> 8);
    }
    encoder->latest_ns = max64(encoder->latest_ns, entry->time_ns);
    if (entry->amount == (entry->is_point ? 1 : entry->time_ns - track_ns))
        return flags;
    bytes_put_varint(&encoder->columns[HTML_AMOUNTS].unsaved, (uint64_t)entry->amount);
    return flags | HAS_AMOUNT;
}

static void put_entry(struct encoder *encoder, const struct timeline_entry *entry, bool is_of_cpu)
{
    unsigned flags = put_cpu(encoder, entry);
    struct cpu_memory *cpu = vec_at(&encoder->cpus, encoder->cpu + 1);
    int64_t *thread_end_ns = vec_at(&encoder->thread_ends_ns, entry->thread);
    flags |= put_threads(encoder, cpu, entry);
    flags |= put_times(encoder, entry, is_of_cpu ? cpu->end_ns : *thread_end_ns);
    vec_push(&encoder->columns[HTML_FLAGS].unsaved,
             (uint8_t)(flags | (entry->is_joined ? IS_JOINED : 0)));
    bytes_put_varint(&encoder->columns[HTML_STATES].unsaved, entry->state);
    if (is_of_cpu)
        cpu->end_ns = entry->time_ns;
    if (!entry->is_point)
        *thread_end_ns = entry->time_ns;
}

static bool put_column(FILE *out, struct paged *store, const struct paged_list *column)
{
    struct paged_list_reader reader = {0};
    FILE *part = html_part_open(out);
    if (!part)
        return false;
    for (paged_list_rewind(&reader, store, column); paged_list_next_chunk(&reader);)
        fwrite(reader.chunk.at, 1, reader.chunk.left, part);
    paged_list_reader_free(&reader);
    return fclose(part) == 0;
}

bool html_columns_put(FILE *out, const struct timeline *timeline)
{
    struct encoder encoder = {PAGED(uint8_t), .cpu = -1};
    struct timeline_entry entry;
    bool done = true;
    for (struct timeline_position position = {0}; timeline_next(timeline, &position, &entry);) {
        put_entry(&encoder, &entry, timeline->states.list.items[entry.state].kind <= TIMELINE_GAP);
        if (encoder.columns[HTML_FLAGS].unsaved.count == CHUNK_ENTRIES)
            for (size_t i = 0; i < HTML_COLUMNS; i++)
                paged_list_save(&encoder.store, &encoder.columns[i]);
    }
    for (size_t i = 0; i < HTML_COLUMNS; i++) {
        done = done && put_column(out, &encoder.store, &encoder.columns[i]);
        vec_free(&encoder.columns[i].unsaved);
    }
    paged_free(&encoder.store);
    vec_free(&encoder.cpus);
    vec_free(&encoder.thread_ends_ns);
    return done;
}

#define ADD_KIND(name) facts_number(&kinds, #name, TIMELINE_##name);
#define ADD_FLAG(name, value) facts_number(&flags, #name, name);

void html_columns_put_constants(FILE *out)
{
    facts kinds = {0}, flags = {0};
    EACH_TIMELINE_KIND(ADD_KIND)
    EACH_FLAG(ADD_FLAG)
    fprintf(out, "{\"most_cpus\":%d,\"kinds\":", EVENT_MAX_CPUS);
    json_object(out, &kinds);
    fputs(",\"flags\":", out);
    json_object(out, &flags);
    fputc('}', out);
    vec_free(&kinds);
    vec_free(&flags);
}
