#include "symbol/process.h"

#include "base/memory.h"
#include "base/util.h"
#include "symbol/runtimes/recognition.h"

#define SMALLEST_HUGE_PAGE (2 << 20)
#define MOST_ORIGINALS 256
#define DELETED " (deleted)"

static void release(struct origin *origin)
{
    while (origin && !--origin->users) {
        struct origin *original = origin->original;
        if (origin->cached)
            origin->cached->users--;
        free(origin);
        origin = original;
    }
}

/* The kernel's and perf's names for memory with no file on disk behind it. */
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[anon",  "[heap",     "[stack"};
    for (size_t i = 0; path && i < COUNT_OF(prefixes); i++)
        if (after_prefix(path, prefixes[i]))
            return true;
    return !path || !*path;
}

static size_t length_if_not_deleted(const char *path)
{
    size_t length = strlen(path), suffix = strlen(DELETED);
    return length > suffix && strcmp(path + length - suffix, DELETED) == 0 ? length - suffix
                                                                           : length;
}

static struct origin *create_origin(const struct address_space *process,
                                    const struct mapping *mapping, struct strpool *strings)
{
    struct origin *origin = NEW(struct origin);
    const char *path = is_anonymous(mapping->path) ? NULL : mapping->path;
    size_t length = path ? length_if_not_deleted(path) : 0;
    origin->mapping = *mapping;
    origin->mapping.path = path ? strpool_add(strings, path, length) : NULL;
    origin->generation = process->generation;
    /* A memfd counts as deleted. A file in hugetlbfs can have any path. */
    origin->may_be_copy =
        !path || path[length] || (mapping->start | mapping->end) % SMALLEST_HUGE_PAGE == 0;
    return origin;
}

size_t process_regions_up_to(const struct address_space *process, uint64_t address)
{
    return FIRST_WHERE(i, 0, process->regions.count, process->regions.items[i].start > address);
}

struct region *process_region(const struct address_space *process, uint64_t address)
{
    size_t count = process_regions_up_to(process, address);
    struct region *region = count ? &process->regions.items[count - 1] : NULL;
    return region && address < region->end ? region : NULL;
}

/* Puts `region` in the place of those from `first` up to `end`. */
static void splice(struct address_space *process, size_t first, size_t end, struct region region)
{
    size_t tail = process->regions.count - end;
    region.origin->users++;
    vec_reserve(&process->regions, process->regions.count + 1);
    struct region *regions = process->regions.items;
    for (size_t i = first; i < end; i++)
        release(regions[i].origin);
    memmove(regions + first + 1, regions + end, tail * sizeof(*regions));
    regions[first] = region;
    process->regions.count = first + 1 + tail;
}

/* Makes `address` a boundary. Returns how many regions are below it. */
static size_t split_at(struct address_space *process, uint64_t address)
{
    size_t count = process_regions_up_to(process, address);
    struct region *lower = process_region(process, address);
    if (!lower || lower->start == address)
        return count - (lower != NULL);
    struct region upper = *lower;
    lower->end = upper.start = address;
    splice(process, count, count, upper);
    return count;
}

static void forget_originals(struct address_space *process, uint64_t start, uint64_t end)
{
    size_t kept = 0;
    vec_each (region, &process->originals) {
        if (region->start < end && start < region->end)
            release(region->origin);
        else
            process->originals.items[kept++] = *region;
    }
    process->originals.count = kept;
}

static void keep_original(struct address_space *process, struct region region)
{
    region.origin->users++;
    if (process->originals.count < MOST_ORIGINALS)
        vec_push(&process->originals, region);
    else
        release(region.origin);
}

void process_map(struct address_space *process, const struct mapping *mapping,
                 struct strpool *strings)
{
    if (mapping->start >= mapping->end)
        return;
    struct origin *origin = create_origin(process, mapping, strings);
    size_t first = split_at(process, mapping->start);
    size_t end = split_at(process, mapping->end);
    origin->fills_gap = first == end;
    if (!origin->may_be_copy)
        forget_originals(process, mapping->start, mapping->end);
    for (size_t i = first; origin->may_be_copy && i < end; i++) {
        const char *path = process->regions.items[i].origin->mapping.path;
        if (path && path != origin->mapping.path && !after_prefix(path, "/memfd:"))
            keep_original(process, process->regions.items[i]);
    }
    splice(process, first, end, (struct region){mapping->start, mapping->end, origin});
}

void process_map_data(struct address_space *process, const struct mapping *mapping,
                      struct strpool *strings)
{
    if (is_anonymous(mapping->path))
        return;
    struct origin *origin = create_origin(process, mapping, strings);
    origin->is_data = true;
    forget_originals(process, mapping->start, mapping->end);
    keep_original(process, (struct region){mapping->start, mapping->end, origin});
}

void process_inherit(struct address_space *child, const struct address_space *parent)
{
    memcpy(child->ancestors + 1, parent->ancestors,
           sizeof(child->ancestors) - sizeof(*child->ancestors));
    child->started_ns = parent->started_ns;
    recognition_inherit(child, parent);
    vec_each (region, &parent->regions) {
        region->origin->users++;
        vec_push(&child->regions, (struct region){region->start, region->end, region->origin});
    }
    vec_each (region, &parent->originals)
        keep_original(child, (struct region){region->start, region->end, region->origin});
}

void process_unmap_all(struct address_space *process)
{
    vec_each (region, &process->regions)
        release(region->origin);
    vec_free(&process->regions);
    forget_originals(process, 0, UINT64_MAX);
    vec_free(&process->originals);
    jit_map_destroy(process->jit);
    process->jit = NULL;
    recognition_destroy(process->recognition);
    process->recognition = NULL;
}

static void keep_paths(const struct origin *origin, struct strpool *strings)
{
    for (; origin; origin = origin->original)
        strpool_keep(strings, origin->mapping.path);
}

void process_keep_names(const struct address_space *process, struct strpool *strings)
{
    recognition_keep_names(process->recognition);
    vec_each (region, &process->regions)
        keep_paths(region->origin, strings);
    vec_each (region, &process->originals)
        keep_paths(region->origin, strings);
}
