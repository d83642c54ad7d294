/* Intervals, kept apart by their owner, which is a thread's id or a CPU. SQLite fills its pages
 * only if keys come in order, and those of one owner arrive in order, so nothing need be sorted. */
#pragma once

#include "base/paged_list.h"
#include "base/paged_map.h"

struct sql_row {
    int64_t start_ns, duration_ns;
    int64_t irq_ns; /* or NO_VALUE */
    uint32_t other; /* the id of the waker, or of the CPU's thread; or 0 */
    uint32_t kind_id;
    int32_t cpu;
};

struct sql_rows {
    size_t count;
    uint32_t owners; /* each is below this */

    struct paged store;
    struct paged_map lists; /* by owner */
    struct paged_list_reader reader;
    int64_t read_ns; /* the end of the row that was read last */
};

struct sql_rows sql_rows_empty(void);
void sql_rows_add(struct sql_rows *rows, uint32_t owner, const struct sql_row *row);
/* The owner will have no more, and so needs no memory. */
void sql_rows_end(struct sql_rows *rows, uint32_t owner);
/* Starts on an owner's rows, once all are added. */
void sql_rows_rewind(struct sql_rows *rows, uint32_t owner);
/* False after its last. */
bool sql_rows_next(struct sql_rows *rows, struct sql_row *row);
void sql_rows_free(struct sql_rows *rows);
