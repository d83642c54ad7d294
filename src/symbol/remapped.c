#include "symbol/remapped.h"

#include "base/util.h"
#include "symbol/procfs.h"

/* A copy can be in several mappings, such as one for each kind of page. */
#define MOST_PIECES 16

typedef VEC(struct region *) region_list;

/* "libz.so.1" can lead to "libz.so.1.2.13", and "libc.so.6" to "libc-2.31.so". */
static bool answers_to(struct image_cache *image_cache, const struct address_space *process,
                       struct region *region, const char *needed)
{
    const char *name = basename(region->origin->mapping.path), *wanted = basename(needed);
    size_t length = strlen(wanted);
    if (strncmp(name, wanted, strcspn(wanted, ".-")) != 0)
        return false;
    const struct image *image = image_cache_image(image_cache, process, region);
    if (image && image->linkage.soname)
        return strcmp(image->linkage.soname, needed) == 0;
    return image && strncmp(name, wanted, length) == 0 && (!name[length] || name[length] == '.');
}

/* The dynamic linker binds a name to the first library that it has loaded by it. */
static struct region *find_needed(struct image_cache *image_cache,
                                  const struct address_space *process, const region_list *files,
                                  const char *needed)
{
    struct region *first = NULL;
    vec_each (file, files)
        if ((!first || (*file)->origin->generation < first->origin->generation) &&
            answers_to(image_cache, process, *file, needed))
            first = *file;
    return first;
}

static void list_files(const struct address_space *process, region_list *files)
{
    vec_each (region, &process->regions)
        if (region->origin->mapping.path)
            vec_push(files, region);
    vec_each (region, &process->originals)
        vec_push(files, region);
}

static void add_once(region_list *list, struct region *region)
{
    vec_each (known, list)
        if ((*known)->origin->cached == region->origin->cached)
            return;
    vec_push(list, region);
}

/* The program is the first file that an exec maps, and the lowest as a rule. */
static struct region *find_program(struct image_cache *image_cache,
                                   const struct address_space *process, const region_list *files)
{
    struct region *first = NULL;
    vec_each (file, files) {
        const struct origin *origin = (*file)->origin;
        if (!first || origin->generation < first->origin->generation)
            first = *file;
    }
    const struct image *image = first ? image_cache_image(image_cache, process, first) : NULL;
    return image && image->linkage.is_program ? first : NULL;
}

/* The program cannot be unloaded, nor can the libraries that it needs, nor theirs. */
static bool is_permanent(struct image_cache *image_cache, const struct address_space *process,
                         const struct origin *origin)
{
    bool found = origin_image(origin)->linkage.is_program;
    if (found)
        return true;
    region_list files = {0}, permanent = {0};
    list_files(process, &files);
    struct region *program = find_program(image_cache, process, &files);
    if (program)
        vec_push(&permanent, program);
    for (size_t i = 0; !found && i < permanent.count; i++) {
        vec_each (needed, &origin_image(permanent.items[i]->origin)->linkage.needed) {
            struct region *library = find_needed(image_cache, process, &files, *needed);
            if (!library)
                continue;
            found |=
                library->origin->cached == origin->cached && library->origin->bias == origin->bias;
            add_once(&permanent, library);
        }
    }
    vec_free(&files);
    vec_free(&permanent);
    return found;
}

static bool is_loaded_now(const struct image_cache *image_cache,
                          const struct address_space *process, const struct origin *origin,
                          uint64_t copy)
{
    const struct layout *layout = &origin_image(origin)->layout;
    const GElf_Phdr *data = &layout->segments.items[layout->segments.count - 1];
    int32_t tid = image_cache->options.live ? procfs_living_thread(process->pid) : 0;
    struct mapping wanted = {origin->bias + data->p_vaddr, .offset = data->p_offset,
                             .inode = origin->mapping.inode};
    return tid && procfs_has_copy(tid, &wanted, copy);
}

/* Only a list of what is mapped at one moment leaves a gap in an image's code for a copy. */
static bool is_original(struct image_cache *image_cache, const struct address_space *process,
                        const struct region *copy, struct region *file)
{
    const struct image *image = file ? image_cache_image(image_cache, process, file) : NULL;
    if (!image || file->origin == copy->origin ||
        !layout_has_code(&image->layout, copy->start - file->origin->bias, copy->end - copy->start))
        return false;
    return copy->origin->fills_gap || is_permanent(image_cache, process, file->origin) ||
           is_loaded_now(image_cache, process, file->origin, copy->start);
}

/* The file whose code adjoins the copy, below or above. */
static struct region *find_neighbour(const struct address_space *process, struct region *region,
                                     bool above)
{
    for (int i = 0; region && i < MOST_PIECES; i++) {
        region = process_region(process, above ? region->end : region->start - 1);
        const char *path = region ? region->origin->mapping.path : NULL;
        if (path && !after_prefix(path, "/memfd:"))
            return region;
    }
    return NULL;
}

static struct region *find_original(struct image_cache *image_cache,
                                    const struct address_space *process, struct region *region)
{
    const struct image *own = image_cache_image(image_cache, process, region);
    if (own && own->functions.symbols.count)
        return NULL;
    vec_each (file, &process->originals)
        if ((file->origin->is_data || (file->start < region->end && region->start < file->end)) &&
            is_original(image_cache, process, region, file))
            return file;
    for (int above = 0; above < 2; above++) {
        struct region *file = find_neighbour(process, region, above);
        if (is_original(image_cache, process, region, file))
            return file;
    }
    return NULL;
}

const struct origin *remapped_original(struct image_cache *image_cache,
                                       const struct address_space *process, struct region *region)
{
    struct origin *origin = region->origin;
    if (origin->may_be_copy) {
        const struct region *file = find_original(image_cache, process, region);
        origin->may_be_copy = false;
        /* Two that held each other would never be freed. */
        if (file && !file->origin->original) {
            origin->original = file->origin;
            file->origin->may_be_copy = false;
            file->origin->users++;
        }
    }
    return origin->original;
}
