#include "audit/breakdown.h"

struct part {
    int64_t id;
    const char *comm;
    int64_t on_cpu_ns, expected, received;
};

#define ROW struct part
#define ID(key_, heading_, help_) \
    { \
        .key = (key_), .heading = (heading_), .offset = offsetof(ROW, id), .help = (help_) \
    }
#define FIGURES \
    COLUMN(on_cpu_ns, "ON-CPU-MS", COLUMN_MS, "its time on a CPU, from the switches"), \
        COLUMN(expected, "DUE", COLUMN_NUMBER, "samples due in that time"), \
        COLUMN(received, "RECEIVED", COLUMN_NUMBER, "samples in the file")

const struct column breakdown_thread_columns[] = {
    ID("tid", "TID", "the thread"),
    COLUMN(comm, "COMM", COLUMN_TEXT, "its last name"),
    FIGURES,
    {0},
};

const struct column breakdown_cpu_columns[] = {ID("cpu", "CPU", "the CPU"), FIGURES, {0}};

static int by_shortfall(const void *a, const void *b)
{
    const struct part *left = a, *right = b;
    int order = compare64(or_zero(right->expected) - right->received,
                          or_zero(left->expected) - left->received);
    return order ? order : compare64(left->id, right->id);
}

static struct table fill(struct table table, const struct evidence *evidence,
                         const struct map *lanes, size_t event, double hz)
{
    VEC(struct part) parts = {0};
    map_each (entry, lanes) {
        const struct lane *lane = entry->pointer;
        struct part part = {
            .id = (int64_t)entry->key,
            .comm = lane->comm,
            .on_cpu_ns = evidence->switches ? lane->on_ns : NO_VALUE,
            .expected = hz > 0 ? samples_in((double)lane->on_ns, hz) : NO_VALUE,
            .received = event < lane->received.count ? lane->received.items[event] : 0,
        };
        if (part.received || part.on_cpu_ns > 0)
            vec_push(&parts, part);
    }
    vec_sort(&parts, by_shortfall);
    return TABLE(table.key, table.columns, &parts);
}

struct table breakdown_by_thread(const struct evidence *evidence, size_t event, double hz)
{
    return fill((struct table){"threads", breakdown_thread_columns}, evidence, &evidence->threads,
                event, hz);
}

struct table breakdown_by_cpu(const struct evidence *evidence, size_t event, double hz)
{
    return fill((struct table){"cpus", breakdown_cpu_columns}, evidence, &evidence->cpus, event,
                hz);
}

void breakdown_free(struct table *table)
{
    free((void *)table->rows);
}
