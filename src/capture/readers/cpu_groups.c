#include "capture/readers/cpu_groups.h"

#include <glob.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"

/* A reader can compress what so many write when they do nothing but switch. */
#define CPUS_OF_A_READER 16

struct place {
    int64_t node;
    int cpu;
};

/* Each path ends as in "node1/cpu17". */
static void read_nodes(const char *folder, struct map *nodes)
{
    AUTO_FREE char *pattern = memory_printf("%s/node[0-9]*/cpu[0-9]*", folder);
    glob_t paths = {0};
    glob(pattern, GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        const char *path = paths.gl_pathv[i];
        int64_t node = 0, cpu = 0;
        units_parse_integer(path + strlen(folder) + strlen("/node"), INT32_MAX, &node);
        units_parse_integer(basename(path) + strlen("cpu"), INT32_MAX, &cpu);
        map_put(nodes, (uint64_t)cpu)->number = node;
    }
    globfree(&paths);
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

cpu_group_list cpu_groups_make(const proc_cpu_list *online, size_t wanted, const char *nodes)
{
    cpu_group_list groups = {0};
    struct map node_of = {0};
    VEC(struct place) places = {0};
    if (wanted > 1 || online->count > CPUS_OF_A_READER)
        read_nodes(nodes, &node_of);
    vec_each (cpu, online)
        vec_push(&places, (struct place){map_put(&node_of, (uint64_t)cpu->cpu)->number, cpu->cpu});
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
    map_free(&node_of);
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
