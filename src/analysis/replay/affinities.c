#include "analysis/replay/affinities.h"

#include "analysis/idle/attribution.h"
#include "base/memory.h"

void affinities_start(struct affinities *affinities, const struct cpu_numbers *machine)
{
    struct affinity *all = vec_at(&affinities->sets, 0);
    vec_each (cpu, &machine->list)
        vec_push(&all->cpus.list, *cpu);
}

uint32_t affinities_add(struct affinities *affinities, const char *list)
{
    if (!list)
        return 0;
    const struct map_entry *known = map_find(&affinities->by_text, (uintptr_t)list);
    if (known)
        return (uint32_t)known->number;
    struct affinity set = {0};
    const struct cpu_numbers *machine = &affinities->sets.items[0].cpus;
    vec_each (cpu, &machine->list)
        if (cpu_list_has(list, *cpu))
            vec_push(&set.cpus.list, *cpu);
    bool is_part = set.cpus.list.count && set.cpus.list.count < machine->list.count;
    uint32_t index = is_part ? (uint32_t)affinities->sets.count : 0;
    if (is_part)
        vec_push(&affinities->sets, set);
    else
        vec_free(&set.cpus.list);
    map_put(&affinities->by_text, (uintptr_t)list)->number = index;
    return index;
}

void affinities_finish(struct affinities *affinities)
{
    vec_each (set, &affinities->sets)
        vec_each (cpu, &set->cpus.list) {
            index_list *sets = vec_at(&affinities->of_cpu, *cpu);
            vec_push(sets, (uint32_t)(set - affinities->sets.items));
        }
    AUTO_FREE size_t *shared = memory_zeroed(affinities->sets.count, sizeof(size_t));
    vec_each (set, &affinities->sets) {
        memset(shared, 0, affinities->sets.count * sizeof(size_t));
        vec_each (cpu, &set->cpus.list)
            vec_each (other, &affinities->of_cpu.items[*cpu])
                if (++shared[*other] == set->cpus.list.count)
                    vec_push(&set->within, *other);
    }
}

void affinities_free(struct affinities *affinities)
{
    vec_each (set, &affinities->sets) {
        vec_free(&set->cpus.list);
        vec_free(&set->within);
    }
    vec_each (sets, &affinities->of_cpu)
        vec_free(sets);
    vec_free(&affinities->sets);
    vec_free(&affinities->of_cpu);
    map_free(&affinities->by_text);
}
