#include "formats/perf_tasks.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "symbol/elf_file.h"

/* PERF_RECORD_MISC_MMAP_BUILD_ID, which older headers lack. */
#define MISC_MMAP_BUILD_ID (1U << 14)
#define KERNEL_MAPPING "[kernel.kallsyms]"

void perf_tasks_init(struct perf_tasks *tasks, struct perf_stream *stream,
                     const struct symbol_options *options)
{
    struct stat status;
    bool is_file = fstat(stream->input.fd, &status) == 0 && S_ISREG(status.st_mode);
    *tasks = (struct perf_tasks){
        .header = &stream->header,
        .symbols = symbols_create(options, &stream->header.source->strings),
        .written_ns = is_file ? file_time_ns(status.st_mtim) : 0,
    };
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
        if (threads && !threads->count) {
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

/* Markers among the addresses say whose the next ones are. Those of guests are left out. */
static struct callchain split_chain(struct perf_tasks *tasks, const struct perf_sample *sample)
{
    struct callchain chain = {0};
    struct cursor entries = sample->chain;
    uint64_t context = 0;
    tasks->addresses.count = 0;
    vec_reserve(&tasks->addresses, entries.left / 8 + 1);
    while (entries.left >= 8) {
        uint64_t entry = cursor_fixed(&entries, 8);
        bool is_kernel = context == PERF_CONTEXT_KERNEL && !chain.user_count;
        if (entry >= PERF_CONTEXT_MAX) {
            context = entry;
        } else if (entry && (is_kernel || context == PERF_CONTEXT_USER)) {
            vec_push(&tasks->addresses, entry);
            ++*(is_kernel ? &chain.kernel_count : &chain.user_count);
        }
    }
    chain.kernel = tasks->addresses.items;
    chain.user = chain.kernel + chain.kernel_count;
    chain.truncated = tasks->addresses.count >= sample->layout->most_frames;
    return chain;
}

/* perf numbers registers as arch/<arch>/include/uapi/asm/perf_regs.h does. */
static bool take_registers(const char *arch, uint64_t mask, struct cursor values,
                           struct snapshot *snapshot)
{
    enum { PC = 32, NONE };
    static const uint8_t x86_64[] = {0,    3,    2,    1,    4, 5, 6,  7,  PC, NONE, NONE, NONE,
                                     NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,   14,   15};
    bool is_x86 = arch && strcmp(arch, "x86_64") == 0;
    if (!is_x86 && !(arch && (strcmp(arch, "aarch64") == 0 || strcmp(arch, "arm64") == 0)))
        return false;
    for (; mask; mask &= mask - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(mask);
        unsigned number = !is_x86 ? bit : bit < COUNT_OF(x86_64) ? x86_64[bit] : NONE;
        uint64_t value = cursor_fixed(&values, 8);
        if (number < PC)
            snapshot->registers[number] = value;
        else if (number == PC)
            snapshot->pc = value;
    }
    snapshot->machine = is_x86 ? EM_X86_64 : EM_AARCH64;
    snapshot->stack_start = snapshot->registers[is_x86 ? 7 : 31];
    return !values.failed && snapshot->pc;
}

const char *perf_tasks_stack(struct perf_tasks *tasks, struct cursor body)
{
    struct perf_sample sample = {0};
    if (!perf_sample_parse(tasks->header, body, &sample))
        return NULL;
    struct callchain chain = split_chain(tasks, &sample);
    struct cursor registers, stack;
    struct snapshot snapshot = {0};
    if (perf_sample_user_state(&sample, body, &registers, &stack) &&
        take_registers(tasks->header->source->info.arch, sample.layout->user_registers, registers,
                       &snapshot)) {
        snapshot.stack = stack.at;
        snapshot.stack_size = stack.left;
        symbols_unwind(tasks->symbols, sample.pid, &snapshot, &chain);
    }
    return symbols_stack(tasks->symbols, sample.pid, &chain);
}
