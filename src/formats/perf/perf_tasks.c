#include "formats/perf/perf_tasks.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/perf/perf_folder.h"
#include "symbol/elf/elf_file.h"

/* PERF_RECORD_MISC_MMAP_BUILD_ID, which older headers lack. */
#define MISC_MMAP_BUILD_ID (1U << 14)
#define KERNEL_MAPPING "[kernel.kallsyms]"

void perf_tasks_init(struct perf_tasks *tasks, struct perf_stream *stream,
                     const struct symbol_options *options)
{
    struct stat status;
    bool is_file = fstat(stream->part.input.fd, &status) == 0 && S_ISREG(status.st_mode);
    *tasks = (struct perf_tasks){
        .header = &stream->header,
        .options = *options,
        .written_ns = is_file ? file_time_ns(status.st_mtim) : 0,
    };
    if (!options->kallsyms && !options->vmlinux)
        tasks->options.kallsyms = perf_folder_kallsyms(stream);
    tasks->symbols = symbols_create(&tasks->options, &stream->header.source->strings);
}

static void forget_threads(struct perf_tasks *tasks, int32_t pid)
{
    AUTO_FREE struct map *threads = map_get(&tasks->processes, (uint32_t)pid);
    if (threads)
        map_free(threads);
    map_remove(&tasks->processes, (uint32_t)pid);
}

void perf_tasks_free(struct perf_tasks *tasks)
{
    map_each (entry, &tasks->processes) {
        map_free(entry->pointer);
        free(entry->pointer);
    }
    map_free(&tasks->processes);
    vec_free(&tasks->addresses);
    symbols_destroy(tasks->symbols);
}

static void add_thread(struct perf_tasks *tasks, int32_t pid, uint64_t tid)
{
    struct map_entry *entry = map_put(&tasks->processes, (uint32_t)pid);
    if (!entry->pointer)
        entry->pointer = NEW(struct map);
    map_put(entry->pointer, tid);
}

static void apply_task(struct perf_tasks *tasks, const struct perf_record *record)
{
    struct cursor body = record->body;
    int32_t pid = (int32_t)cursor_fixed(&body, 4);
    int32_t parent = record->type == PERF_RECORD_COMM ? 0 : (int32_t)cursor_fixed(&body, 4);
    uint64_t tid = cursor_fixed(&body, 4);
    if (body.failed)
        return;

    if (record->type == PERF_RECORD_EXIT) {
        struct map *threads = map_get(&tasks->processes, (uint32_t)pid);
        if (threads)
            map_remove(threads, tid);
        /* The sums of --off-cpu come after everything, and need the mappings then. */
        if (threads && !threads->count && !tasks->header->has_off_cpu) {
            forget_threads(tasks, pid);
            symbols_exit(tasks->symbols, pid);
        }
        return;
    }
    /* On a FORK, the flag marks one that perf made up for a task that was there before it. */
    bool flagged = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (record->type == PERF_RECORD_COMM && flagged) {
        forget_threads(tasks, pid);
        symbols_exec(tasks->symbols, pid);
    } else if (record->type == PERF_RECORD_FORK && !flagged && pid != parent &&
               tid == (uint32_t)pid) {
        forget_threads(tasks, pid);
        symbols_fork(tasks->symbols, parent, pid);
    }
    add_thread(tasks, pid, tid);
}

/* The fields of MMAP2 between the offset and the path. False unless the mapping is executable. */
static bool take_identity(struct cursor *body, uint16_t misc, struct mapping *mapping)
{
    if (misc & MISC_MMAP_BUILD_ID) {
        size_t size = (size_t)min64((int64_t)cursor_fixed(body, 1), BUILD_ID_BYTES);
        const uint8_t *padded = cursor_take(body, 3 + BUILD_ID_BYTES);
        if (padded)
            memcpy(mapping->build_id, padded + 3, mapping->build_id_size = size);
    } else {
        cursor_take(body, 8); /* the device, which is not the one that stat gives on btrfs */
        mapping->inode = cursor_fixed(body, 8);
        mapping->inode_generation = (uint32_t)cursor_fixed(body, 8);
    }
    uint64_t protection = cursor_fixed(body, 4);
    cursor_take(body, 4); /* flags */
    /* Old versions of perf leave it 0 in the records that they make up. */
    return !protection || protection & PROT_EXEC;
}

/* Its name ends in that of a symbol, and its offset is that symbol's address. */
static void map_kernel(struct perf_tasks *tasks, const struct mapping *mapping)
{
    const char *anchor = after_prefix(mapping->path, KERNEL_MAPPING);
    if (!anchor)
        return;
    struct kernel_identity kernel = {.anchor = *anchor && mapping->offset ? anchor : NULL,
                                     .anchor_address = mapping->offset,
                                     .build_id_size = mapping->build_id_size};
    memcpy(kernel.build_id, mapping->build_id, BUILD_ID_BYTES);
    symbols_set_kernel(tasks->symbols, &kernel);
}

static void apply_mapping(struct perf_tasks *tasks, const struct perf_record *record)
{
    struct cursor body = record->body;
    int32_t pid = (int32_t)cursor_fixed(&body, 4);
    cursor_take(&body, 4); /* the tid */
    struct mapping mapping = {.start = cursor_fixed(&body, 8)};
    mapping.end = mapping.start + cursor_fixed(&body, 8);
    mapping.offset = cursor_fixed(&body, 8);
    mapping.realtime_ns = tasks->written_ns ? tasks->written_ns : units_clock_ns(CLOCK_REALTIME);
    if ((record->type == PERF_RECORD_MMAP2 && !take_identity(&body, record->misc, &mapping)) ||
        body.failed || record->misc & PERF_RECORD_MISC_MMAP_DATA)
        return;
    mapping.path = strpool_add(&tasks->header->source->strings, (const char *)body.at, body.left);

    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const struct build_id *id = mode == PERF_RECORD_MISC_KERNEL
                                    ? &tasks->header->kernel_build_id
                                    : map_get(&tasks->header->build_ids, (uintptr_t)mapping.path);
    if (id && !mapping.build_id_size)
        memcpy(mapping.build_id, id->bytes, mapping.build_id_size = id->size);
    if (mode == PERF_RECORD_MISC_KERNEL)
        map_kernel(tasks, &mapping);
    else if (mode == PERF_RECORD_MISC_USER)
        symbols_map(tasks->symbols, pid, &mapping);
}

bool perf_tasks_follows(uint32_t record_type)
{
    return record_type == PERF_RECORD_MMAP || record_type == PERF_RECORD_MMAP2 ||
           record_type == PERF_RECORD_FORK || record_type == PERF_RECORD_COMM ||
           record_type == PERF_RECORD_EXIT;
}

void perf_tasks_apply(struct perf_tasks *tasks, const struct perf_record *record)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        apply_mapping(tasks, record);
    else
        apply_task(tasks, record);
}

static struct callchain whole_chain(struct perf_tasks *tasks, const struct perf_sample *sample)
{
    struct perf_frames frames = perf_sample_frames(tasks->header, sample);
    return perf_frames_unwind(&frames, tasks->symbols, sample->pid, 0, &tasks->addresses);
}

const struct stack *perf_tasks_chain_stack(struct perf_tasks *tasks,
                                           const struct perf_sample *sample)
{
    struct callchain chain = whole_chain(tasks, sample);
    return symbols_stack(tasks->symbols, sample->pid, &chain);
}

const struct stack *perf_tasks_stack(struct perf_tasks *tasks, struct cursor body)
{
    struct perf_sample sample = {0};
    return perf_sample_parse(tasks->header, body, &sample) ? perf_tasks_chain_stack(tasks, &sample)
                                                           : NULL;
}

const struct stack *perf_tasks_sample_stack(struct perf_tasks *tasks,
                                            const struct perf_record *record,
                                            const struct perf_sample *sample)
{
    uint64_t type = sample->layout->sample_type;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!(type & PERF_SAMPLE_IP) || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
        return NULL;
    if (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER)
        return stack_of_guest(&tasks->header->source->strings);
    uint64_t address = load_fixed(record->body.at + (type & PERF_SAMPLE_IDENTIFIER ? 8 : 0), 8,
                                  record->body.big_endian);
    struct callchain chain =
        tasks->options.leaves_only ? (struct callchain){0} : whole_chain(tasks, sample);
    symbols_start_at(&chain, &address, mode == PERF_RECORD_MISC_KERNEL);
    return symbols_stack(tasks->symbols, sample->pid, &chain);
}
