/* One list of a CPU log, in the order of time. Its older half goes when it is full. Nearly all that
 * is asked for is recent, so the rest waits in a paged store that the lists share. */
#pragma once

#include "base/paged.h"

struct log_entry {
    int64_t start_ns, end_ns;
    uint64_t serial; /* of a holder, a victim or a sampled thread; or 0 */
    union {
        bool is_unknown;           /* of a holder */
        const struct irq *irq;     /* NULL for time that the hypervisor took */
        const struct stack *stack; /* of a sample */
    };
    const char *cgroup; /* of a sampled thread */
};

struct entry_store {
    struct paged entries;
    size_t most;  /* entries in a list */
    size_t chunk; /* a list saves this many at a time, once it has twice as many in memory */
};

struct entry_chunk {
    size_t place;   /* in the store */
    int64_t end_ns; /* of its last entry */
    bool has_place;
};

/* A zeroed one is empty. Entries are numbered as they come. */
struct entry_list {
    uint64_t first; /* the oldest that has not gone */
    uint64_t saved; /* the first in `recent` */
    VEC(struct log_entry) recent;
    VEC(struct entry_chunk) chunks; /* a ring */
};

void entry_list_add(struct entry_store *store, struct entry_list *list, struct log_entry entry);
/* The number of the first entry that ends after `time_ns`. */
uint64_t entry_list_find(struct entry_store *store, const struct entry_list *list, int64_t time_ns);
/* NULL past the last. The address holds until the next call about the same store. */
const struct log_entry *entry_list_get(struct entry_store *store, const struct entry_list *list,
                                       uint64_t number);
/* The entry at `time_ns`, or NULL. It lowers `*until_ns` to when that changes. */
const struct log_entry *entry_list_at(struct entry_store *store, const struct entry_list *list,
                                      int64_t time_ns, int64_t *until_ns);
void entry_list_free(struct entry_list *list);
