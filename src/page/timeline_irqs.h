/* The interrupts in each CPU's open span, which the ledger tells before the span. A span may last
 * for the whole trace, so all but the latest are paged, in chunks whose places are used again. */
#pragma once

#include "base/paged.h"

struct irq;

struct irq_stretch {
    int64_t start_ns, end_ns;
    const struct irq *irq;
    bool lands;
};

struct cpu_irqs {
    VEC(size_t) chunks; /* their places in the store */
    VEC(struct irq_stretch) latest;
};

struct timeline_irqs {
    VEC(struct cpu_irqs) cpus;
    struct paged store;
    VEC(size_t) free_places;
};

void timeline_irqs_init(struct timeline_irqs *irqs);
void timeline_irqs_add(struct timeline_irqs *irqs, int cpu, struct irq_stretch stretch);
size_t timeline_irqs_count(struct timeline_irqs *irqs, int cpu);
/* It holds until the next call. */
const struct irq_stretch *timeline_irqs_get(struct timeline_irqs *irqs, int cpu, size_t index);
void timeline_irqs_clear(struct timeline_irqs *irqs, int cpu);
void timeline_irqs_free(struct timeline_irqs *irqs);
