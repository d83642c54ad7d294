#include "symbol/elf/image_cache.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbol/procfs.h"

/* Images that no process maps are kept for programs that run again and again. */
#define MOST_UNUSED 32
#define MOST_IDLE_SWEEPS 3
/* For the DWARF of all images, as debug_file_open() counts. A live reader's rings fill meanwhile.
 */
#define LIVE_DWARF_COST ((size_t)256 << 20)
#define FILE_DWARF_COST ((size_t)2 << 30)

static void discard(struct cached_image *cached)
{
    image_destroy(cached->image);
    free(cached);
}

void image_cache_init(struct image_cache *image_cache, const struct symbol_options *options)
{
    *image_cache = (struct image_cache){*options};
    stores_init(&image_cache->stores, options->symfs);
}

void image_cache_free(struct image_cache *image_cache)
{
    stores_free(&image_cache->stores);
    vec_each (cached, &image_cache->images)
        discard(*cached);
    vec_free(&image_cache->images);
}

void image_cache_keep_names(struct image_cache *image_cache, struct strpool *strings)
{
    size_t kept = 0;
    vec_each (each, &image_cache->images) {
        struct cached_image *cached = *each;
        cached->idle_sweeps = cached->users ? 0 : cached->idle_sweeps + 1;
        if (cached->idle_sweeps > MOST_IDLE_SWEEPS) {
            discard(cached);
            continue;
        }
        image_cache->images.items[kept++] = cached;
        strpool_keep(strings, cached->key.path);
        if (cached->image)
            image_forget_names(cached->image);
    }
    image_cache->images.count = kept;
}

static struct cached_image *look_up(const struct image_cache *image_cache,
                                    const struct image_cache_key *key)
{
    vec_each (cached, &image_cache->images) {
        const struct image_cache_key *has = &(*cached)->key;
        if (has->path == key->path && has->inode == key->inode && has->device == key->device &&
            has->size == key->size && has->modified_ns == key->modified_ns &&
            has->changed_ns == key->changed_ns &&
            memcmp(has->build_id.bytes, key->build_id.bytes, BUILD_ID_BYTES) == 0)
            return *cached;
    }
    return NULL;
}

static struct cached_image *put(struct image_cache *image_cache, const struct image_cache_key *key,
                                struct image *image)
{
    for (;;) {
        struct cached_image **oldest = NULL;
        size_t unused = 0;
        vec_each (each, &image_cache->images) {
            unused += !(*each)->users;
            if (!(*each)->users && (!oldest || (*each)->last_use < (*oldest)->last_use))
                oldest = each;
        }
        if (unused < MOST_UNUSED || !oldest)
            break;
        discard(*oldest);
        *oldest = image_cache->images.items[--image_cache->images.count];
    }
    struct cached_image *cached = NEW(struct cached_image);
    *cached = (struct cached_image){*key, image};
    vec_push(&image_cache->images, cached);
    return cached;
}

static struct image_cache_key key_of(const struct search *search, const struct elf_file *file)
{
    struct stat status;
    if (search->build_id.size || fstat(file->fd, &status) != 0)
        return (struct image_cache_key){file->build_id, search->mapping->path};
    return (struct image_cache_key){
        .build_id = file->build_id,
        .device = status.st_dev,
        .inode = status.st_ino,
        .size = status.st_size,
        .modified_ns = file_time_ns(status.st_mtim),
        .changed_ns = file_time_ns(status.st_ctim),
    };
}

/* Nearly every stack passes through the C library, whose lines say nothing of the program, and
 * whose debug file takes longer to inflate than most traces take to read. */
static size_t room_for_dwarf(const struct image_cache *image_cache, const char *path)
{
    if (image_cache->options.lines)
        return SIZE_MAX;
    if (image_cache->options.no_lines || image_is_runtime(path))
        return 0;
    /* Our own reader is in every live trace, and its lines would take a quarter of its memory. */
    AUTO_FREE char *own = image_cache->options.live ? realpath("/proc/self/exe", NULL) : NULL;
    if (own && strcmp(own, path) == 0)
        return 0;
    size_t room = image_cache->options.live ? LIVE_DWARF_COST : FILE_DWARF_COST;
    vec_each (cached, &image_cache->images)
        room -= (*cached)->image ? (*cached)->image->lines.debug.cost : 0;
    return room / 2;
}

static struct image *create_image(const struct image_cache *image_cache, struct search *search,
                                  const struct elf_file *file)
{
    if (!image_cache->options.most_bytes)
        return image_create(file, search, room_for_dwarf(image_cache, search->mapping->path));
    size_t room = image_cache->options.most_bytes;
    vec_each (cached, &image_cache->images)
        room -= (*cached)->image ? (*cached)->image->symbol_bytes : 0;
    /* So that one large program leaves room for the libraries. */
    return image_create_small(file, room / 2);
}

static struct cached_image *find_file(struct image_cache *image_cache, struct search *search)
{
    struct elf_file file;
    if (!search_open(search, ELF_CODE, &file) && !search_open(search, ELF_SYMBOLS, &file))
        return NULL;
    struct image_cache_key key = key_of(search, &file);
    struct cached_image *known = look_up(image_cache, &key);
    if (!known)
        return put(image_cache, &key, create_image(image_cache, search, &file));
    elf_file_close(&file);
    return known;
}

static struct cached_image *find_vdso(struct image_cache *image_cache, struct search *search)
{
    struct image_cache_key key = {.path = search->mapping->path};
    struct cached_image *ours = look_up(image_cache, &key);
    if (!ours)
        ours = put(image_cache, &key, image_create_vdso(search));
    /* A process of the other word size has another. */
    if (ours->image && (image_cache->options.live
                            ? (search->mapping->start > UINT32_MAX) == (sizeof(long) == 8)
                            : build_id_equal(&search->build_id, &ours->image->file.build_id)))
        return ours;
    return find_file(image_cache, search);
}

/* A thread of the process, or else of its nearest living ancestor, which likely has its root. */
static int32_t find_witness(const struct address_space *process, int32_t tid)
{
    for (size_t i = 0; !tid && i < PROCESS_ANCESTORS && process->ancestors[i]; i++)
        tid = procfs_living_thread(process->ancestors[i]);
    return tid;
}

/* end_search() frees what it holds. */
static void add_places(const struct image_cache *image_cache, struct search *search,
                       const struct address_space *process, const struct region *region)
{
    const struct symbol_options *options = &image_cache->options;
    int32_t tid = options->live ? procfs_living_thread(process->pid) : 0;
    int32_t witness = options->live ? find_witness(process, tid) : 0;
    if (witness)
        vec_push(&search->roots, memory_printf("/proc/%d/root", witness));
    if (options->symfs)
        vec_push(&search->roots, memory_printf("%s", options->symfs));
    vec_push(&search->roots, memory_printf("%s", ""));
    if (tid)
        search->mapped = memory_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                       region->start, region->end);
}

static void end_search(struct search *search)
{
    free((void *)search->mapped);
    search->mapped = NULL;
    path_list_free(&search->roots);
}

static struct cached_image *find(struct image_cache *image_cache, struct search *search,
                                 const struct address_space *process, const struct region *region)
{
    const char *path = search->mapping->path;
    bool is_vdso = strcmp(path, "[vdso]") == 0;
    struct cached_image *found = NULL;
    if (search->build_id.size)
        found = look_up(image_cache, &(struct image_cache_key){search->build_id, path});
    if (!found) {
        add_places(image_cache, search, process, region);
        found = is_vdso ? find_vdso(image_cache, search) : find_file(image_cache, search);
        end_search(search);
    }
    /* A perf.data has one build id for all that is called [vdso], in 32-bit processes too. */
    if (found && is_vdso && search->mapping->start <= UINT32_MAX &&
        gelf_getclass(found->image->file.elf) == ELFCLASS64)
        return NULL;
    return found;
}

struct image *image_cache_image(struct image_cache *image_cache,
                                const struct address_space *process, struct region *region)
{
    struct origin *origin = region->origin;
    const struct mapping *mapping = &origin->mapping;
    if (origin->cached)
        return origin->cached->image;
    if (region->flaw || !mapping->path)
        return NULL;

    struct search search = {&image_cache->stores, mapping,
                            build_id_from(mapping->build_id, mapping->build_id_size)};
    struct cached_image *found = find(image_cache, &search, process, region);
    const struct layout *layout = found ? &found->image->layout : NULL;
    if (!found || !(origin->is_data ? layout_bias_by_data(layout, mapping, &origin->bias)
                                    : layout_bias(layout, mapping, &origin->bias))) {
        region->flaw = found || search.has_changed ? FLAW_CHANGED : FLAW_MISSING;
        return NULL;
    }
    found->users++;
    found->idle_sweeps = 0;
    found->last_use = ++image_cache->uses;
    origin->cached = found;
    return found->image;
}

/* An image keeps neither its code nor a descriptor, so its file is found again for each block. */
bool image_cache_spins_at(struct image_cache *image_cache, const struct address_space *process,
                          const struct region *region, const struct origin *origin,
                          uint64_t address)
{
    struct image *image = origin_image(origin);
    if (!image->memory && !image->layout.is_inferred &&
        spin_loops_claim(&image->spin_loops, address)) {
        struct search search = {&image_cache->stores, &origin->mapping, image->file.build_id};
        struct elf_file file;
        add_places(image_cache, &search, process, region);
        if (search_open(&search, ELF_CODE, &file))
            spin_loops_read(&image->spin_loops, &file, address);
        elf_file_close(&file);
        end_search(&search);
    }
    return spin_loops_have(&image->spin_loops, address);
}

char *image_cache_jit_path(const struct image_cache *image_cache,
                           const struct address_space *process)
{
    const struct symbol_options *options = &image_cache->options;
    int32_t tid = options->live ? procfs_living_thread(process->pid) : 0;
    int32_t own_pid = tid ? procfs_status(tid, "NStgid:") : 0;
    AUTO_FREE char *tmp = memory_printf("/proc/%d/root/tmp", tid);
    struct stat theirs, ours;
    /* The plain path is better where it is the same, because it outlasts the process. */
    bool apart =
        own_pid && stat(tmp, &theirs) == 0 &&
        (stat("/tmp", &ours) != 0 || theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
    if (apart)
        return memory_printf("%s/perf-%d.map", tmp, own_pid);
    return memory_printf("%s/tmp/perf-%d.map",
                         options->symfs && !options->live ? options->symfs : "",
                         own_pid ? own_pid : process->pid);
}
