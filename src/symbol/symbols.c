#include "symbol/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbol/chain_cache.h"
#include "symbol/kernel.h"
#include "symbol/procfs.h"
#include "symbol/remapped.h"
#include "symbol/runtimes/mixed_stack.h"
#include "symbol/runtimes/recognition.h"
#include "symbol/unwind/unwind.h"

struct symbols {
    struct strpool *strings;
    struct image_cache image_cache;
    struct map processes;
    uint64_t generations;
    struct kernel kernel;
    struct kernel_identity identity;
    bool kernel_loaded;
    struct chain_cache chains;
    interned_frames frames;
    struct unwound unwound;
};

static bool check_path(const char *option, const char *path, bool folder, struct error *error)
{
    struct stat status;
    if (!path)
        return true;
    if (stat(path, &status) != 0 || access(path, folder ? X_OK : R_OK) != 0)
        return error_set(error, "cannot read %s %s: %s", option, path, strerror(errno));
    if (S_ISDIR(status.st_mode) != folder)
        return error_set(error, "cannot read %s %s: %s", option, path,
                         strerror(folder ? ENOTDIR : EISDIR));
    return true;
}

bool symbols_check_options(const struct symbol_options *options, struct error *error)
{
    if (!check_path("--kallsyms", options->kallsyms, false, error) ||
        !check_path("--vmlinux", options->vmlinux, false, error) ||
        !check_path("--symfs", options->symfs, true, error))
        return false;
    struct elf_file file = {0};
    if (options->vmlinux && !elf_file_open(&file, options->vmlinux))
        return error_set(error, "%s is not an ELF file; --vmlinux takes an uncompressed kernel",
                         options->vmlinux);
    elf_file_close(&file);
    return true;
}

static struct kernel *loaded_kernel(struct symbols *symbols)
{
    if (!symbols->kernel_loaded)
        kernel_load(&symbols->kernel, &symbols->image_cache.options, &symbols->image_cache.stores,
                    &symbols->identity);
    symbols->kernel_loaded = true;
    return &symbols->kernel;
}

struct symbols *symbols_create(const struct symbol_options *options, struct strpool *strings)
{
    struct symbols *symbols = NEW(struct symbols);
    symbols->strings = strings;
    image_cache_init(&symbols->image_cache, options);
    if (options->live)
        loaded_kernel(symbols);
    return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
    if (!symbols)
        return;
    map_each (entry, &symbols->processes) {
        process_unmap_all(entry->pointer);
        free(entry->pointer);
    }
    map_free(&symbols->processes);
    image_cache_free(&symbols->image_cache);
    kernel_free(&symbols->kernel);
    chain_cache_free(&symbols->chains);
    vec_free(&symbols->frames);
    free(symbols);
}

void symbols_set_kernel(struct symbols *symbols, const struct kernel_identity *kernel)
{
    symbols->identity = *kernel;
}

void symbols_set_late(struct symbols *symbols, bool is_late)
{
    symbols->image_cache.is_late = is_late;
}

static struct address_space *find_process(const struct symbols *symbols, int32_t pid)
{
    return map_get(&symbols->processes, (uint32_t)pid);
}

/* The process, which is added if it is new, in a new generation. */
static struct address_space *change_process(struct symbols *symbols, int32_t pid)
{
    struct map_entry *entry = map_put(&symbols->processes, (uint32_t)pid);
    if (!entry->pointer)
        entry->pointer = NEW(struct address_space);
    struct address_space *process = entry->pointer;
    process->pid = pid;
    process->generation = ++symbols->generations;
    return process;
}

/* A file's processes are gone, and without unwinding no frame of a run time is reached. */
static bool reads_runtimes(const struct symbols *symbols)
{
    return symbols->image_cache.options.live && !symbols->image_cache.options.most_bytes;
}

static void look_for_runtime(struct symbols *symbols, struct address_space *process,
                             struct region *region)
{
    if (reads_runtimes(symbols) && region)
        recognise_by_name(&symbols->image_cache, process, region, symbols->strings);
}

void symbols_adopt(struct symbols *symbols, int32_t pid)
{
    int32_t tid = procfs_living_thread(pid);
    if (!tid)
        return;
    struct address_space *process = change_process(symbols, pid);
    procfs_read_maps(tid, process, symbols->strings);
    vec_each (region, &process->regions)
        look_for_runtime(symbols, process, region);
    recognition_open_early(process);
    if (process->regions.count)
        process->ancestors[0] = procfs_status(tid, "PPid:");
    else
        symbols_exit(symbols, pid);
}

void symbols_adopt_if_new(struct symbols *symbols, int32_t pid)
{
    if (!find_process(symbols, pid))
        symbols_adopt(symbols, pid);
}

void symbols_find_runtime(struct symbols *symbols, int32_t pid)
{
    symbols_adopt(symbols, pid);
    struct address_space *process = find_process(symbols, pid);
    if (!process)
        return;
    struct region *program = process->regions.items;
    if (!process->recognition && image_cache_image(&symbols->image_cache, process, program))
        recognise_in(&symbols->image_cache, process, program->origin, symbols->strings);
    recognition_open(process);
}

void symbols_map(struct symbols *symbols, int32_t pid, const struct mapping *mapping)
{
    struct address_space *process = change_process(symbols, pid);
    /* A file gives only a time that the mapping cannot be later than. */
    if (!process->regions.count && symbols->image_cache.options.live)
        process->started_ns = mapping->realtime_ns;
    process_map(process, mapping, symbols->strings);
    look_for_runtime(symbols, process, process_region(process, mapping->start));
    recognition_open_early(process);
}

static bool is_anonymous(const struct mapping *mapping)
{
    return !mapping->path || after_prefix(mapping->path, "/memfd:");
}

void symbols_fork(struct symbols *symbols, int32_t parent, int32_t child)
{
    if (parent == child)
        return;
    symbols_exit(symbols, child);
    const struct address_space *original = find_process(symbols, parent);
    struct address_space *copy = change_process(symbols, child);
    copy->ancestors[0] = parent;
    if (!original)
        return;
    process_inherit(copy, original);
    /* Names differ only in code that a JIT map of its own may name. */
    bool has_own_code = false;
    vec_each (region, &copy->regions)
        has_own_code |= is_anonymous(&region->origin->mapping);
    if (!has_own_code)
        copy->generation = original->generation;
}

void symbols_exec(struct symbols *symbols, int32_t pid)
{
    process_unmap_all(change_process(symbols, pid));
}

void symbols_exit(struct symbols *symbols, int32_t pid)
{
    AUTO_FREE struct address_space *process = find_process(symbols, pid);
    if (process)
        process_unmap_all(process);
    map_remove(&symbols->processes, (uint32_t)pid);
}

const struct map *symbols_processes(const struct symbols *symbols)
{
    return &symbols->processes;
}

void symbols_keep_names(struct symbols *symbols)
{
    map_each (entry, &symbols->processes)
        process_keep_names(entry->pointer, symbols->strings);
    image_cache_keep_names(&symbols->image_cache, symbols->strings);
    map_free(&symbols->kernel.functions.labels);
    chain_cache_free(&symbols->chains);
}

void symbols_unwind(struct symbols *symbols, int32_t pid, const struct snapshot *snapshot,
                    struct callchain *chain)
{
    struct address_space unknown = {0}, *process = find_process(symbols, pid);
    if (!chain->is_flat || (process && process->recognition))
        unwind(&symbols->image_cache, process ? process : &unknown, snapshot, &symbols->unwound,
               chain);
}

struct runtime *symbols_interpreter(struct symbols *symbols, int32_t pid)
{
    struct address_space *process = find_process(symbols, pid);
    struct runtime *runtime = process ? recognition_open(process) : NULL;
    return runtime && runtime->class->merge ? runtime : NULL;
}

struct runtime *symbols_runtime(struct symbols *symbols, int32_t pid,
                                const struct runtime_class *class)
{
    struct address_space *process = find_process(symbols, pid);
    return process && process->recognition && recognition_target(process)->image->runtime == class
               ? recognition_open(process)
               : NULL;
}

void symbols_start_at(struct callchain *chain, const uint64_t *address, bool in_kernel)
{
    chain->is_sample = true;
    if (in_kernel && !chain->kernel_count) {
        chain->kernel = address;
        chain->kernel_count = 1;
        chain->user_count = chain->is_flat ? 0 : chain->user_count;
        chain->truncated &= !chain->is_flat;
    } else if (!in_kernel) {
        chain->kernel_count = 0; /* a precise sample's are those of the interrupt that took it */
        chain->user = chain->user_count ? chain->user : address;
        chain->user_count += !chain->user_count;
    }
}

static void put_frame(struct symbols *symbols, struct frame frame)
{
    vec_push(&symbols->frames, frame_intern(symbols->strings, &frame));
}

static struct frame frame_without_image(struct symbols *symbols, struct address_space *process,
                                        const struct region *region, const struct mapping *mapping,
                                        uint64_t address)
{
    if (!is_anonymous(mapping))
        return (struct frame){.image = mapping->path,
                              .address = address - mapping->start + mapping->offset,
                              .flaw = region->flaw};
    if (!process->jit) {
        AUTO_FREE char *path = image_cache_jit_path(&symbols->image_cache, process);
        process->jit = jit_map_create(path, process->started_ns);
    }
    const char *symbol = jit_map_name(process->jit, address, symbols->strings);
    return (struct frame){FRAME_JIT, symbol, "[jit]", symbol ? 0 : address};
}

/* Those of the chain's user address number `i`, which is in `region`. */
static void put_code(struct symbols *symbols, struct address_space *process, struct region *region,
                     const struct callchain *chain, size_t i)
{
    uint64_t address = chain->user[i] - (i > 0);
    const struct origin *origin = remapped_origin(&symbols->image_cache, process, region, address);
    struct image *image = origin_image(origin);
    if (!image) {
        put_frame(symbols,
                  frame_without_image(symbols, process, region, &origin->mapping, address));
        return;
    }
    if (reads_runtimes(symbols))
        recognise_in(&symbols->image_cache, process, origin, symbols->strings);
    address -= origin->bias;
    enum code_role role = chain->is_sample ? CODE_OF_SAMPLE : CODE_OF_WAIT;
    if (chain->is_sample && !chain->kernel_count && !i &&
        image_cache_spins_at(&symbols->image_cache, process, region, origin, address))
        role = CODE_THAT_SPINS;
    stack_each (frame, image_describe(image, origin->mapping.path, address, role, symbols->strings))
        vec_push(&symbols->frames, frame);
}

static void put_kernel_frames(struct symbols *symbols, const struct callchain *chain)
{
    for (size_t i = 0; i < chain->kernel_count; i++) {
        struct frame frame =
            kernel_frame(loaded_kernel(symbols), chain->kernel[i] - (i > 0), symbols->strings);
        if (!chain->is_sample && frame_hides_tracer(&frame, i))
            symbols->frames.count = 0;
        put_frame(symbols, frame);
    }
}

/* False if a return address is not in code: a walk by frame pointers has gone astray there. */
static bool put_user_frames(struct symbols *symbols, struct address_space *process,
                            const struct callchain *chain)
{
    for (size_t i = 0; i < chain->user_count; i++) {
        uint64_t address = chain->user[i] - (i > 0);
        struct region *region = process ? process_region(process, address) : NULL;
        if (chain->named && chain->named[i])
            stack_each (frame, chain->named[i])
                vec_push(&symbols->frames, frame);
        else if (region)
            put_code(symbols, process, region, chain, i);
        else if (i && process && process->regions.count)
            return false;
        else
            put_frame(symbols, (struct frame){.address = address});
    }
    return true;
}

const struct stack *symbols_stack(struct symbols *symbols, int32_t pid,
                                  const struct callchain *chain)
{
    if (!chain->kernel_count && !chain->user_count)
        return NULL;
    struct address_space *process = chain->user_count ? find_process(symbols, pid) : NULL;
    if (process && process->jit && symbols->image_cache.options.live &&
        jit_map_refresh(process->jit))
        change_process(symbols, pid);
    struct cached_chain *cached = chain_cache_claim(
        &symbols->chains, (process ? process->generation : 0) << 1 | chain->is_sample, chain);
    if (!cached->stack) {
        symbols->frames.count = 0;
        put_kernel_frames(symbols, chain);
        if (!put_user_frames(symbols, process, chain) || chain->truncated)
            put_frame(symbols, (struct frame){.symbol = TRUNCATED_SYMBOL});
        cached->stack = stack_join(symbols->strings, symbols->frames.items, symbols->frames.count);
    }
    return process && process->recognition
               ? mixed_stack_finish(process, cached->stack, chain, symbols->strings)
               : cached->stack;
}

const char *symbols_variable(struct symbols *symbols, int32_t pid, uint64_t address)
{
    /* An image's data follows its code. */
    const struct address_space *process = find_process(symbols, pid);
    const struct origin *origin = NULL;
    for (size_t below = process ? process_regions_up_to(process, address) : 0; below && !origin;) {
        struct region *region = &process->regions.items[--below];
        origin = remapped_original(&symbols->image_cache, process, region);
        if (!origin && region->origin->mapping.path)
            origin = remapped_origin(&symbols->image_cache, process, region, region->start);
    }
    struct image *image = origin ? origin_image(origin) : NULL;
    if (!image)
        return NULL;
    address -= origin->bias;
    const struct symbol *variable = symtab_find(&image->variables, address);
    if (!variable)
        return NULL;
    const char *name = symtab_label(&image->variables, variable, symbols->strings);
    if (address == variable->start)
        return name;
    AUTO_FREE char *inside = memory_printf("%s+0x%" PRIx64, name, address - variable->start);
    return strpool_add_text(symbols->strings, inside);
}

const char *symbols_kernel_function(struct symbols *symbols, uint64_t address)
{
    return kernel_frame(loaded_kernel(symbols), address, symbols->strings).symbol;
}
