#include "formats/trace_dat/trace_dat.h"

#include <inttypes.h>

#include "base/memory.h"
#include "formats/streams/stream_merge.h"
#include "formats/trace_dat/trace_dat_cpus.h"
#include "formats/trace_dat/trace_dat_names.h"
#include "formats/translator.h"

#define BATCH_EVENTS 8192
/* Of each CPU's events, these many show which were enabled. */
#define PRESCAN_RECORDS 4096
#define MOST_BLOCK_ENTRIES 4096

struct cpu_reader {
    struct trace_dat *dat;
    struct dat_pages pages;
    struct tracepoint *last_switch; /* if that is the latest record */
    int64_t now_ns;                 /* no event is later; or 0 */
};

struct trace_dat {
    struct source source;
    enum wanted_events wanted;
    struct dat_file file;
    struct dat_names names;
    const struct dat_buffer *buffer;
    int used_buffers;
    VEC(struct cpu_reader) readers;
    struct stream_merge merge;
    struct translator translator;
};

static void note_unreadable(struct trace_dat *dat, const char *what, uint64_t offset)
{
    dat->source.info.damaged_parts++;
    source_warn(&dat->source, "%s: %s near byte %" PRIu64 " cannot be read, and counts as lost",
                dat->file.name, what, offset);
}

static void take_record(struct cpu_reader *reader, const struct dat_record *record,
                        struct block *block)
{
    struct trace_dat *dat = reader->dat;
    int32_t cpu = (int32_t)reader->pages.extent.cpu;
    struct tracepoint *last_switch = reader->last_switch;
    reader->last_switch = NULL;
    /* With `trace-cmd record -T`, each event's kernel stack is the next record on its CPU. */
    if (last_switch && (last_switch->stack = dat_names_stack(&dat->names, record)))
        dat->source.info.sees |= SEES_STACKS;

    vec_reserve(&block->entries, block->entries.count + 1);
    struct entry *entry = &block->entries.items[block->entries.count];
    struct tracepoint *point = &entry->point;
    if (!tracing_data_decode(dat->file.tracing, NULL, record->data, record->size, point)) {
        note_unreadable(dat, "a record", record->offset);
        block_add_loss(block, ENTRY_DAMAGE, cpu, 0, 1);
        return;
    }
    block->entries.count++;
    entry->role = ENTRY_EVENT;
    entry->begins_page = record == reader->pages.records.items && reader->pages.missed < 0;
    entry->place = (int64_t)record->offset;
    point->time_ns = record->time_ns;
    point->cpu = cpu;
    if (point->kind == TRACEPOINT_SWITCH)
        reader->last_switch = point->prev.tid ? point : NULL;
    else if (point->owner.tid > 0)
        point->owner.comm = dat_names_comm(&dat->names, point->owner.tid);
}

static void take_page(struct cpu_reader *reader, struct block *block)
{
    const struct dat_pages *pages = &reader->pages;
    int32_t cpu = (int32_t)pages->extent.cpu;
    if (pages->missed >= 0 && pages->records.count) {
        reader->last_switch = NULL;
        /* Told also as it begins, so that nothing is concluded from the CPU's silence. */
        block_add_loss(block, ENTRY_EDGE, cpu, 0, 0);
        block_add_loss(block, ENTRY_LOSS, cpu, pages->records.items->time_ns, pages->missed);
    }
    vec_each (record, &pages->records)
        take_record(reader, record, block);
}

/* Damage to a compressed chunk repeats itself in the chunk's other pages, so they are one block. */
static bool read_block(void *context, struct block *block)
{
    struct cpu_reader *reader = context;
    struct dat_pages *pages = &reader->pages;
    size_t count = block->entries.count;
    enum dat_page status = DAT_PAGE_READ;
    block->name = reader->dat->file.name;
    block->limit_ns = reader->now_ns;
    do {
        status = dat_pages_next(pages);
        take_page(reader, block);
    } while (status == DAT_PAGE_READ && pages->buffer->is_compressed && pages->unread.left &&
             block->entries.count < MOST_BLOCK_ENTRIES);
    if (status == DAT_PAGE_DAMAGED) {
        note_unreadable(reader->dat, "a page", pages->offset);
        block->entries.count = count;
        reader->last_switch = NULL;
    }
    if (status == DAT_PAGE_DAMAGED || (status == DAT_PAGE_NONE && pages->extent.is_cut))
        block_add_loss(block, ENTRY_DAMAGE, (int32_t)pages->extent.cpu, 0, 0);
    return status != DAT_PAGE_NONE;
}

/* A file has the formats of events that were not enabled, so only its records can tell. Returns
 * whether the buffer has any. */
static bool prescan(struct trace_dat *dat, const struct dat_buffer *buffer)
{
    struct translator *translator = &dat->translator;
    bool has_records = false;
    for (size_t class = 0; class < COUNT_OF(translator->lacks_exits); class ++)
        translator->lacks_exits[class] = true;
    vec_each (extent, &buffer->cpus) {
        struct dat_pages pages = {&dat->file, buffer, *extent};
        for (size_t count = 0; (count < PRESCAN_RECORDS || translator->lacks_switches) &&
                               dat_pages_next(&pages) != DAT_PAGE_NONE;
             count += pages.records.count) {
            vec_each (record, &pages.records) {
                struct tracepoint point;
                has_records = true;
                if (!tracing_data_decode(dat->file.tracing, NULL, record->data, record->size,
                                         &point))
                    continue;
                translator->lacks_switches &= point.kind != TRACEPOINT_SWITCH;
                translator->lacks_exits[point.class] &= point.kind != TRACEPOINT_IRQ_EXIT;
            }
        }
        dat_pages_free(&pages);
    }
    return has_records;
}

/* `trace-cmd record -B` adds buffers, which may repeat each other's events. The first that has
 * switches is read. */
static void choose_buffer(struct trace_dat *dat)
{
    dat->translator.lacks_switches = true;
    vec_each (buffer, &dat->file.buffers) {
        if (!dat->translator.lacks_switches) {
            dat->used_buffers++;
            continue;
        }
        dat_cpus_settle(&dat->file, buffer);
        if (prescan(dat, buffer)) {
            dat->used_buffers++;
            dat->buffer = buffer;
        }
    }
}

static bool check_clock(const struct trace_dat *dat, struct error *error)
{
    static const char *const counters[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};
    const char *clock = dat->buffer->clock;
    for (size_t i = 0; clock && !dat->file.multiplier && i < COUNT_OF(counters); i++)
        if (strcmp(clock, counters[i]) == 0)
            return error_set(error,
                             "%s has the trace clock %s, which is not in seconds; record with "
                             "`trace-cmd record -C mono`",
                             dat->file.name, clock);
    return true;
}

/* When the recorder had stopped and read all of the CPU's events; or 0. */
static int64_t find_now(const struct trace_dat *dat, uint64_t cpu)
{
    const struct dat_file *file = &dat->file;
    bool is_told = cpu < file->stats.count && !file->has_unread_events && !file->multiplier &&
                   !file->offset_ns && file->buffers.count == 1;
    return is_told ? file->stats.items[cpu].now_ns : 0;
}

static bool begin(struct trace_dat *dat, struct error *error)
{
    if (!dat_file_read(&dat->file, error))
        return false;
    choose_buffer(dat);
    if (!dat->buffer)
        return true;
    dat_names_init(&dat->names, &dat->file);
    vec_each (extent, &dat->buffer->cpus)
        vec_push(&dat->readers, (struct cpu_reader){dat,
                                                    {&dat->file, dat->buffer, *extent},
                                                    .now_ns = find_now(dat, extent->cpu)});
    vec_each (reader, &dat->readers)
        vec_push(&dat->merge.streams,
                 (struct stream){&dat->source, "near byte", read_block, reader});
    return check_clock(dat, error);
}

static bool finish(struct trace_dat *dat, struct error *error)
{
    struct translator *translator = &dat->translator;
    const char *name = dat->file.name;
    if (dat->used_buffers > 1 && translator->switches)
        source_warn(&dat->source, "%s has %d buffers, and only %s is read: the first with switches",
                    name, dat->used_buffers,
                    dat->buffer->name && *dat->buffer->name ? dat->buffer->name : "the top one");
    return translator_conclude(translator, name, dat->wanted, error);
}

static bool trace_dat_read(struct source *source, struct batch *batch, struct error *error)
{
    struct trace_dat *dat = (struct trace_dat *)source;
    struct translator *translator = &dat->translator;
    if (!dat->file.tracing && !begin(dat, error))
        return false;
    const struct entry *entry = NULL;
    translator->events.count = 0;
    while (translator->events.count < BATCH_EVENTS && (entry = stream_merge_next(&dat->merge)))
        if (!translator_feed(translator, &entry->point))
            note_unreadable(dat, "a switch", (uint64_t)entry->place);
    if (!entry && !finish(dat, error))
        return false;
    *batch = (struct batch){translator->events.items, translator->events.count, translator->time_ns,
                            !entry};
    return true;
}

static void trace_dat_destroy(struct source *source)
{
    struct trace_dat *dat = (struct trace_dat *)source;
    vec_each (reader, &dat->readers)
        dat_pages_free(&reader->pages);
    vec_free(&dat->readers);
    stream_merge_free(&dat->merge);
    translator_free(&dat->translator);
    dat_names_free(&dat->names);
    dat_file_free(&dat->file);
}

struct source *trace_dat_create(int fd, const char *name, enum wanted_events wanted)
{
    struct trace_dat *dat = NEW(struct trace_dat);
    source_init(&dat->source, "trace.dat");
    dat->source.info.backend = "ftrace";
    dat->source.read = trace_dat_read;
    dat->source.destroy = trace_dat_destroy;
    dat->wanted = wanted;
    dat->file = (struct dat_file){&dat->source, name, fd};
    dat->translator.source = &dat->source;
    dat->translator.doubts_ids = true;
    return &dat->source;
}
