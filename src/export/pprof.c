#include "export/pprof.h"

#include <zlib.h>

#include "base/memory.h"
#include "export/printable.h"
#include "export/protobuf.h"
#include "render/folded.h"
#include "report/profile/wall.h"

#define CHUNK_BYTES (16 << 10)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8
#define IDS_IN_GROUP 64

/* The numbers of the fields. */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4 };
enum { PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_TIME = 9, PROFILE_DURATION = 10 };
enum { PROFILE_PERIOD_TYPE = 11, PROFILE_DEFAULT_TYPE = 14 };
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

/* A profile's fields may come in any order, so each string, function and location is written when
 * it is first met. That is never in the middle of another message: those are built in `sample`. */
struct writer {
    FILE *out;
    z_stream gzip;
    bytes fields, sample;
    struct map strings, mappings, functions, locations; /* each to its number */
    int64_t string_count;
    /* The numbers of the strings that spell ids, in groups of ids in a row. Each thread has one. */
    struct map id_groups;
    VEC(uint32_t) id_strings;
    struct printables names;
    struct strpool texts;
};

static void compress_fields(struct writer *writer, int flush)
{
    uint8_t chunk[CHUNK_BYTES];
    z_stream *gzip = &writer->gzip;
    gzip->next_in = writer->fields.items;
    gzip->avail_in = (uInt)writer->fields.count;
    do {
        gzip->next_out = chunk;
        gzip->avail_out = sizeof(chunk);
        deflate(gzip, flush);
        fwrite(chunk, 1, sizeof(chunk) - gzip->avail_out, writer->out);
    } while (gzip->avail_out == 0);
    writer->fields.count = 0;
}

/* The number of `key`, from 1. `*is_new` tells whether it has just got it. */
static int64_t number_of(struct map *map, uint64_t key, bool *is_new)
{
    struct map_entry *entry = map_put(map, key);
    *is_new = !entry->number;
    if (*is_new)
        entry->number = (int64_t)map->count;
    return entry->number;
}

static int64_t add_string(struct writer *writer, const char *text)
{
    protobuf_text(&writer->fields, PROFILE_STRING, text);
    return writer->string_count++;
}

/* NULL is the empty string, which must be the first. */
static int64_t string_of(struct writer *writer, const char *text)
{
    text = printable(&writer->names, text ? text : "");
    size_t known = writer->strings.count;
    struct map_entry *entry = map_put(&writer->strings, (uintptr_t)text);
    if (writer->strings.count > known)
        entry->number = add_string(writer, text);
    return entry->number;
}

static int64_t string_of_id(struct writer *writer, int64_t id)
{
    size_t group =
        map_index(&writer->id_groups, (uint64_t)id / IDS_IN_GROUP, writer->id_groups.count);
    size_t index = group * IDS_IN_GROUP + (uint64_t)id % IDS_IN_GROUP;
    uint32_t *number = vec_at(&writer->id_strings, index);
    if (!*number) {
        AUTO_FREE char *text = memory_printf("%lld", (long long)id);
        *number = (uint32_t)add_string(writer, text);
    }
    return *number;
}

/* That it has its functions keeps pprof from looking for the file. */
static int64_t mapping_of(struct writer *writer, const char *image)
{
    bool is_new;
    bytes *out = &writer->fields;
    int64_t file = string_of(writer, image);
    int64_t id = number_of(&writer->mappings, (uint64_t)file, &is_new);
    if (is_new) {
        size_t mapping = protobuf_open(out, PROFILE_MAPPING);
        protobuf_number(out, MAPPING_ID, id);
        protobuf_number(out, MAPPING_FILE, file);
        protobuf_number(out, MAPPING_HAS_FUNCTIONS, true);
        protobuf_close(out, mapping);
    }
    return id;
}

/* Without a system name, pprof takes the name for demangled, and leaves it as it is. */
static int64_t function_id(struct writer *writer, int64_t name, int64_t file)
{
    bool is_new;
    bytes *out = &writer->fields;
    int64_t id = number_of(&writer->functions, map_pair((uint64_t)name, (uint64_t)file), &is_new);
    if (is_new) {
        size_t function = protobuf_open(out, PROFILE_FUNCTION);
        protobuf_number(out, FUNCTION_ID, id);
        protobuf_number(out, FUNCTION_NAME, name);
        protobuf_number(out, FUNCTION_FILE, file);
        protobuf_close(out, function);
    }
    return id;
}

static int64_t function_of_frame(struct writer *writer, const struct frame *frame)
{
    int64_t name = string_of(writer, frame_label(frame, &writer->texts));
    return function_id(writer, name, string_of(writer, frame->file));
}

/* A location has a line for each inlined call, and last one for the function that they are in. */
static int64_t location_of(struct writer *writer, const struct frame *const *frames, size_t count)
{
    bool is_new;
    bytes *out = &writer->fields;
    int64_t mapping = mapping_of(writer, frames[0]->image);
    uint64_t key = (uint64_t)mapping;
    for (size_t i = 0; i < count; i++)
        key = map_pair(map_pair(key, (uint64_t)function_of_frame(writer, frames[i])),
                       frames[i]->line);
    int64_t id = number_of(&writer->locations, key, &is_new);
    if (!is_new)
        return id;
    size_t location = protobuf_open(out, PROFILE_LOCATION);
    protobuf_number(out, LOCATION_ID, id);
    protobuf_number(out, LOCATION_MAPPING, mapping);
    for (size_t i = 0; i < count; i++) {
        size_t entry = protobuf_open(out, LOCATION_LINE);
        protobuf_number(out, LINE_FUNCTION, function_of_frame(writer, frames[i]));
        protobuf_number(out, LINE_NUMBER, frames[i]->line);
        protobuf_close(out, entry);
    }
    protobuf_close(out, location);
    return id;
}

/* Without a text it is the id, as text too: pprof takes a number for a quantity, and rounds and
 * scales it. */
static void put_label(struct writer *writer, const char *key, const char *text, int64_t id)
{
    if (text ? !*text : id == NO_VALUE)
        return;
    size_t label = protobuf_open(&writer->sample, SAMPLE_LABEL);
    protobuf_number(&writer->sample, LABEL_KEY, string_of(writer, key));
    protobuf_number(&writer->sample, LABEL_TEXT,
                    text ? string_of(writer, text) : string_of_id(writer, id));
    protobuf_close(&writer->sample, label);
}

/* Labels may follow. */
static size_t open_sample(struct writer *writer, const struct stack *stack, const int64_t *values,
                          size_t count)
{
    bytes *out = &writer->sample;
    out->count = 0;
    if (!stack)
        stack = stack_intern(&writer->texts, &(struct frame){.symbol = NO_STACK}, 1);

    size_t sample = protobuf_open(out, PROFILE_SAMPLE);
    size_t list = protobuf_open(out, SAMPLE_LOCATIONS);
    for (size_t first = 0, end = 1; end <= stack->count; end++) {
        if (end == stack->count || stack->frames[end - 1]->kind != FRAME_INLINED) {
            bytes_put_varint(out,
                             (uint64_t)location_of(writer, stack->frames + first, end - first));
            first = end;
        }
    }
    protobuf_close(out, list);
    list = protobuf_open(out, SAMPLE_VALUES);
    for (size_t i = 0; i < count; i++)
        bytes_put_varint(out, (uint64_t)values[i]);
    protobuf_close(out, list);
    return sample;
}

static void close_sample(struct writer *writer, size_t sample)
{
    protobuf_close(&writer->sample, sample);
    bytes_put(&writer->fields, writer->sample.items, writer->sample.count);
    if (writer->fields.count >= CHUNK_BYTES)
        compress_fields(writer, Z_NO_FLUSH);
}

static void put_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    int64_t name_index = string_of(writer, name);
    int64_t unit_index = string_of(writer, unit);
    size_t type = protobuf_open(&writer->fields, field);
    protobuf_number(&writer->fields, TYPE_NAME, name_index);
    protobuf_number(&writer->fields, TYPE_UNIT, unit_index);
    protobuf_close(&writer->fields, type);
}

static bool open_profile(struct writer *writer, const struct report *report,
                         const struct period *period, struct error *error)
{
    int64_t offset_ns = report->context.info->realtime_offset_ns, time_ns;
    int status = deflateInit2(&writer->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                              GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    if (status != Z_OK)
        return error_set(error, "cannot compress the profile: %s", zError(status));
    string_of(writer, NULL);
    mapping_of(writer, NULL); /* pprof calls the first the program, and there may be many */
    put_type(writer, PROFILE_PERIOD_TYPE, NULL, NULL); /* it cannot merge profiles without one */
    protobuf_number(&writer->fields, PROFILE_DURATION, period->end_ns - period->start_ns);
    if (offset_ns != NO_VALUE && !__builtin_add_overflow(period->start_ns, offset_ns, &time_ns))
        protobuf_number(&writer->fields, PROFILE_TIME, time_ns);
    return true;
}

static void close_profile(struct writer *writer)
{
    compress_fields(writer, Z_FINISH);
    deflateEnd(&writer->gzip);
    vec_free(&writer->fields);
    vec_free(&writer->sample);
    map_free(&writer->strings);
    map_free(&writer->id_groups);
    vec_free(&writer->id_strings);
    map_free(&writer->mappings);
    map_free(&writer->functions);
    map_free(&writer->locations);
    printables_free(&writer->names);
    strpool_free(&writer->texts);
}

bool pprof_write_times(FILE *out, const struct report *wall, const struct period *period,
                       enum time_kind first, struct error *error)
{
    const struct table *stacks = &wall->tables[WALL_STACKS];
    struct writer writer = {.out = out};
    if (!open_profile(&writer, wall, period, error))
        return false;
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
        put_type(&writer, PROFILE_SAMPLE_TYPE, time_kind_name(kind), "nanoseconds");
    protobuf_number(&writer.fields, PROFILE_DEFAULT_TYPE,
                    string_of(&writer, time_kind_name(first)));
    for (size_t i = 0; i < stacks->count; i++) {
        const struct wall_stack *row = table_row(stacks, i);
        int64_t values[TIME_KINDS];
        for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
            values[kind] = time_kind_has(kind, row->term) ? row->time_ns : 0;
        size_t sample = open_sample(&writer, row->stack, values, TIME_KINDS);
        put_label(&writer, "thread", row->comm, NO_VALUE);
        put_label(&writer, "tid", NULL, row->tid);
        put_label(&writer, "pid", NULL, row->pid);
        put_label(&writer, "state", row->state, NO_VALUE);
        close_sample(&writer, sample);
    }
    close_profile(&writer);
    return true;
}

bool pprof_write_samples(FILE *out, const struct report *profile, const struct period *period,
                         struct error *error)
{
    struct writer writer = {.out = out};
    if (!open_profile(&writer, profile, period, error))
        return false;
    put_type(&writer, PROFILE_SAMPLE_TYPE, "samples", "count");
    vec_each (stack, &profile_of(profile)->stacks_by_line) {
        size_t sample = open_sample(&writer, stack->stack, &stack->weighted, 1);
        put_label(&writer, "thread", stack->comm, NO_VALUE);
        close_sample(&writer, sample);
    }
    close_profile(&writer);
    return true;
}
