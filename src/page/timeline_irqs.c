#include "page/timeline_irqs.h"

#define CHUNK_STRETCHES 128

void timeline_irqs_init(struct timeline_irqs *irqs)
{
    *irqs = (struct timeline_irqs){.store = PAGED(struct irq_stretch)};
}

void timeline_irqs_add(struct timeline_irqs *irqs, int cpu, struct irq_stretch stretch)
{
    struct cpu_irqs *own = vec_at(&irqs->cpus, cpu);
    vec_push(&own->latest, stretch);
    if (own->latest.count < CHUNK_STRETCHES)
        return;
    size_t place = irqs->free_places.count ? irqs->free_places.items[--irqs->free_places.count]
                                           : irqs->store.count;
    paged_write(&irqs->store, place, CHUNK_STRETCHES, own->latest.items);
    vec_push(&own->chunks, place);
    own->latest.count = 0;
}

size_t timeline_irqs_count(struct timeline_irqs *irqs, int cpu)
{
    const struct cpu_irqs *own = vec_at(&irqs->cpus, cpu);
    return own->chunks.count * CHUNK_STRETCHES + own->latest.count;
}

const struct irq_stretch *timeline_irqs_get(struct timeline_irqs *irqs, int cpu, size_t index)
{
    const struct cpu_irqs *own = &irqs->cpus.items[cpu];
    size_t chunk = index / CHUNK_STRETCHES, within = index % CHUNK_STRETCHES;
    return chunk < own->chunks.count ? paged_get(&irqs->store, own->chunks.items[chunk] + within)
                                     : &own->latest.items[within];
}

void timeline_irqs_clear(struct timeline_irqs *irqs, int cpu)
{
    struct cpu_irqs *own = vec_at(&irqs->cpus, cpu);
    vec_each (place, &own->chunks)
        vec_push(&irqs->free_places, *place);
    own->chunks.count = own->latest.count = 0;
}

void timeline_irqs_free(struct timeline_irqs *irqs)
{
    vec_each (own, &irqs->cpus) {
        vec_free(&own->chunks);
        vec_free(&own->latest);
    }
    vec_free(&irqs->cpus);
    vec_free(&irqs->free_places);
    paged_free(&irqs->store);
}
