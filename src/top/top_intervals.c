#include "top/top_intervals.h"

/* What an empty interval weighs. */
#define LEAST_ROWS 16

static size_t rows_of(const struct top_interval *interval_data)
{
    return LEAST_ROWS + interval_data->cpus.count + interval_data->threads.count;
}

void top_intervals_add(struct top_intervals *intervals, struct top_interval *interval_data)
{
    size_t dropped = 0;
    vec_push(&intervals->interval_datas, interval_data);
    intervals->rows += rows_of(interval_data);
    for (; dropped + 1 < intervals->interval_datas.count && intervals->rows > intervals->most_rows;
         dropped++) {
        intervals->rows -= rows_of(intervals->interval_datas.items[dropped]);
        top_interval_destroy(intervals->interval_datas.items[dropped]);
    }
    intervals->interval_datas.count -= dropped;
    memmove(intervals->interval_datas.items, intervals->interval_datas.items + dropped,
            intervals->interval_datas.count * sizeof(*intervals->interval_datas.items));
}

const struct top_interval *top_intervals_find(const struct top_intervals *intervals, int64_t number)
{
    if (!intervals->interval_datas.count)
        return NULL;
    int64_t index = number - intervals->interval_datas.items[0]->number;
    return intervals->interval_datas
        .items[max64(0, min64(index, (int64_t)intervals->interval_datas.count - 1))];
}

void top_intervals_clear(struct top_intervals *intervals)
{
    vec_each (interval_data, &intervals->interval_datas)
        top_interval_destroy(*interval_data);
    vec_free(&intervals->interval_datas);
    intervals->rows = 0;
}
