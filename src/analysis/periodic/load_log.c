#include "analysis/periodic/load_log.h"

#include "base/memory.h"

#define FIRST_BIN_NS (20 * MS)
#define MOST_BINS 32768 /* a cell has 16 bits for its bin */
#define MOST_CELLS (1 << 19)
/* All series grow in step, so to double them would leave up to half of the memory unused. */
#define GROWTH_PARTS 4

/* Of a bin. Most cells are those of threads that wake for a moment. */
#define FAINT_SHARE 0.005
/* A narrower bin has few samples even of a function that fills it. */
#define FAINT_SAMPLE_BIN_NS (160 * MS)

struct load_log load_log_make(int64_t start_ns)
{
    return (struct load_log){.start_ns = start_ns, .bin_ns = FIRST_BIN_NS};
}

void load_log_enrol(struct load_log *log, struct load_series *series)
{
    vec_push(&log->series, series);
}

/* Of the first cell at or after `bin`. */
static size_t position_of(const struct load_series *series, uint32_t bin)
{
    size_t count = series->cells.count;
    if (!count || series->cells.items[count - 1].bin < bin)
        return count;
    return FIRST_WHERE(i, 0, count, series->cells.items[i].bin >= bin);
}

static void resize(struct load_series *series, size_t capacity)
{
    series->cells.capacity = capacity;
    series->cells.items = memory_resize(series->cells.items, capacity, sizeof(struct load_cell));
}

static void put(struct load_log *log, struct load_series *series, size_t position, uint32_t bin,
                int64_t amount)
{
    size_t count = series->cells.count;
    if (position >= count || series->cells.items[position].bin != bin) {
        if (count == series->cells.capacity)
            resize(series, count + count / GROWTH_PARTS + 1);
        struct load_cell *cell = &series->cells.items[position];
        memmove(cell + 1, cell, (count - position) * sizeof(*cell));
        *cell = (struct load_cell){(uint16_t)bin};
        series->cells.count++;
        log->cells++;
    }
    series->cells.items[position].amount += (float)amount;
}

static uint32_t bin_at(const struct load_log *log, int64_t time_ns)
{
    return (uint32_t)((time_ns - log->start_ns) / log->bin_ns);
}

static void flush(struct load_log *log, struct load_series *series)
{
    if (!series->open_amount)
        return;
    uint32_t bin = bin_at(log, series->open_start_ns);
    put(log, series, position_of(series, bin), bin, series->open_amount);
    series->open_amount = 0;
}

/* Merges each `factor` bins into one, without the cells of up to `faint`, and gives back the room.
 */
static void rewrite(struct load_log *log, struct load_series *series, uint32_t factor, double faint)
{
    struct load_cell *cells = series->cells.items;
    size_t kept = 0;
    vec_each (cell, &series->cells) {
        if (cell->amount <= faint)
            continue;
        if (kept && cells[kept - 1].bin == cell->bin / factor)
            cells[kept - 1].amount += cell->amount;
        else
            cells[kept++] = (struct load_cell){(uint16_t)(cell->bin / factor), cell->amount};
    }
    log->cells -= series->cells.count - kept;
    series->cells.count = kept;
    if (kept)
        resize(series, kept);
    else
        vec_free(&series->cells);
}

static void widen(struct load_log *log)
{
    vec_each (series, &log->series)
        rewrite(log, *series, 2, 0);
    log->bin_ns *= 2;
}

static void make_room(struct load_log *log)
{
    for (;; widen(log)) {
        vec_each (series, &log->series)
            rewrite(log, *series, 1,
                    (*series)->is_count ? log->bin_ns >= FAINT_SAMPLE_BIN_NS
                                        : FAINT_SHARE * (double)log->bin_ns);
        if (log->cells <= MOST_CELLS * 3 / 4)
            return;
    }
}

static void reach(struct load_log *log, int64_t time_ns)
{
    while ((time_ns - log->start_ns) / MOST_BINS >= log->bin_ns)
        widen(log);
}

void load_log_spread(struct load_log *log, struct load_series *series, int64_t start_ns,
                     int64_t end_ns, double share)
{
    start_ns = max64(start_ns, log->start_ns);
    if (end_ns <= start_ns)
        return;
    flush(log, series);
    if (log->cells > MOST_CELLS)
        make_room(log);
    reach(log, end_ns);

    uint32_t bin = bin_at(log, start_ns);
    int64_t edge_ns = load_log_time_ns(log, bin + 1);
    for (size_t position = position_of(series, bin); edge_ns < end_ns; edge_ns += log->bin_ns) {
        put(log, series, position++, bin++, (int64_t)(share * (double)(edge_ns - start_ns)));
        start_ns = edge_ns;
    }
    series->open_start_ns = edge_ns - log->bin_ns;
    series->open_end_ns = edge_ns;
    series->open_amount = (int64_t)(share * (double)(end_ns - start_ns));
}

void load_log_close(struct load_log *log, int64_t end_ns)
{
    reach(log, end_ns);
    log->bins = bin_at(log, max64(end_ns, log->start_ns));
    vec_each (each, &log->series) {
        struct load_series *series = *each;
        flush(log, series);
        series->cells.count = position_of(series, (uint32_t)log->bins);
    }
}

void load_log_free(struct load_log *log)
{
    vec_each (series, &log->series)
        vec_free(&(*series)->cells);
    vec_free(&log->series);
}
