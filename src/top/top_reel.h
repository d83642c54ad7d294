/* The latest sheets, as many as fit a budget, so that stepping back through a file is quick. */
#pragma once

#include "top/top_sheet.h"

/* A zeroed one is empty, and keeps a single sheet. */
struct top_reel {
    size_t most_rows;
    VEC(struct top_sheet *) sheets; /* by number */
    size_t rows;
};

/* Takes it over, and may destroy any before it. */
void top_reel_add(struct top_reel *reel, struct top_sheet *sheet);
/* The sheet with this number, or else the nearest; NULL if there is none. */
const struct top_sheet *top_reel_find(const struct top_reel *reel, int64_t number);
void top_reel_clear(struct top_reel *reel);
