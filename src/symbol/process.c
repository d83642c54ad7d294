#include "symbol/process.h"

#include "base/memory.h"
#include "base/util.h"
#include "symbol/elf/shelf.h"

static void release(struct origin *origin)
{
    if (--origin->users)
        return;
    if (origin->shelved)
        origin->shelved->users--;
    free(origin);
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

static const char *keep_path(const char *path, struct strpool *strings)
{
    static const char deleted[] = " (deleted)";
    if (is_anonymous(path))
        return NULL;
    size_t length = strlen(path), suffix = strlen(deleted);
    if (length > suffix && strcmp(path + length - suffix, deleted) == 0)
        length -= suffix;
    return strpool_add(strings, path, length);
}

size_t process_regions_up_to(const struct process *process, uint64_t address)
{
    size_t count = 0;
    for (size_t end = process->regions.count; count < end;) {
        size_t middle = count + (end - count) / 2;
        if (process->regions.items[middle].start <= address)
            count = middle + 1;
        else
            end = middle;
    }
    return count;
}

struct region *process_region(const struct process *process, uint64_t address)
{
    size_t count = process_regions_up_to(process, address);
    struct region *region = count ? &process->regions.items[count - 1] : NULL;
    return region && address < region->end ? region : NULL;
}

/* Puts `region` in the place of those from `first` up to `end`. */
static void splice(struct process *process, size_t first, size_t end, struct region region)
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
static size_t split_at(struct process *process, uint64_t address)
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

void process_map(struct process *process, const struct mapping *mapping, struct strpool *strings)
{
    if (mapping->start >= mapping->end)
        return;
    struct origin *origin = NEW(struct origin);
    origin->mapping = *mapping;
    origin->mapping.path = keep_path(mapping->path, strings);
    size_t first = split_at(process, mapping->start);
    size_t end = split_at(process, mapping->end);
    splice(process, first, end, (struct region){mapping->start, mapping->end, origin});
}

void process_inherit(struct process *child, const struct process *parent)
{
    memcpy(child->ancestors + 1, parent->ancestors,
           sizeof(child->ancestors) - sizeof(*child->ancestors));
    child->started_ns = parent->started_ns;
    vec_each (region, &parent->regions) {
        region->origin->users++;
        vec_push(&child->regions, (struct region){region->start, region->end, region->origin});
    }
}

void process_unmap_all(struct process *process)
{
    vec_each (region, &process->regions)
        release(region->origin);
    vec_free(&process->regions);
    jit_map_destroy(process->jit);
    process->jit = NULL;
}
