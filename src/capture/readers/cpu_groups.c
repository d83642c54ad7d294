#include "capture/readers/cpu_groups.h"

#include <dirent.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

/* A reader can compress what so many write when they do nothing but switch. */
#define CPUS_OF_A_READER 16

struct place {
    int64_t node;
    int cpu;
};

/* A CPU's folder has a link such as "node1", unless the kernel knows of no nodes. */
static int64_t node_of(int cpu)
{
    AUTO_FREE char *path = memory_printf("/sys/devices/system/cpu/cpu%d", cpu);
    DIR *folder = opendir(path);
    int64_t node = 0;
    if (!folder)
        return 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (after_prefix(entry->d_name, "node"))
            units_parse_integer(entry->d_name + strlen("node"), INT32_MAX, &node);
    closedir(folder);
    return node;
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;
    return a->node != b->node ? compare64(a->node, b->node) : compare64(a->cpu, b->cpu);
}

static void share_out(const struct place *places, size_t count, size_t parts,
                      cpu_group_list *groups)
{
    size_t first = groups->count;
    for (size_t i = 0; i < count; i++) {
        id_list *group = vec_at(groups, first + i * parts / count);
        vec_push(group, places[i].cpu);
    }
}

cpu_group_list cpu_groups_make(const proc_cpu_list *online, size_t wanted)
{
    cpu_group_list groups = {0};
    VEC(struct place) places = {0};
    bool has_several = wanted > 1 || online->count > CPUS_OF_A_READER;
    vec_each (cpu, online)
        vec_push(&places, (struct place){has_several ? node_of(cpu->cpu) : 0, cpu->cpu});
    vec_sort(&places, compare_places);
    if (wanted)
        share_out(places.items, places.count, wanted < places.count ? wanted : places.count,
                  &groups);
    for (size_t first = 0, end = 0; !wanted && first < places.count; first = end) {
        end = FIRST_WHERE(i, first, places.count, places.items[i].node != places.items[first].node);
        share_out(places.items + first, end - first,
                  (end - first + CPUS_OF_A_READER - 1) / CPUS_OF_A_READER, &groups);
    }
    vec_free(&places);
    return groups;
}

void cpu_groups_enter(const id_list *cpus)
{
    cpu_mask allowed, near = {0};
    if (sched_getaffinity(0, sizeof(allowed), allowed) != 0)
        return;
    vec_each (cpu, cpus)
        if (CPU_ISSET_S((size_t)*cpu, sizeof(allowed), allowed))
            CPU_SET_S((size_t)*cpu, sizeof(near), near);
    sched_setaffinity(0, sizeof(near), near); /* which refuses an empty set */
}
