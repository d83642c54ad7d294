#include "top/top_reel.h"

/* What an empty sheet weighs. */
#define LEAST_ROWS 16

static size_t rows_of(const struct top_sheet *sheet)
{
    return LEAST_ROWS + sheet->cpus.count + sheet->threads.count;
}

void top_reel_add(struct top_reel *reel, struct top_sheet *sheet)
{
    size_t dropped = 0;
    vec_push(&reel->sheets, sheet);
    reel->rows += rows_of(sheet);
    for (; dropped + 1 < reel->sheets.count && reel->rows > reel->most_rows; dropped++) {
        reel->rows -= rows_of(reel->sheets.items[dropped]);
        top_sheet_destroy(reel->sheets.items[dropped]);
    }
    reel->sheets.count -= dropped;
    memmove(reel->sheets.items, reel->sheets.items + dropped,
            reel->sheets.count * sizeof(*reel->sheets.items));
}

const struct top_sheet *top_reel_find(const struct top_reel *reel, int64_t number)
{
    if (!reel->sheets.count)
        return NULL;
    int64_t index = number - reel->sheets.items[0]->number;
    return reel->sheets.items[max64(0, min64(index, (int64_t)reel->sheets.count - 1))];
}

void top_reel_clear(struct top_reel *reel)
{
    vec_each (sheet, &reel->sheets)
        top_sheet_destroy(*sheet);
    vec_free(&reel->sheets);
    reel->rows = 0;
}
