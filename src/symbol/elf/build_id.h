/* The hash by which a linker identifies what it has built. */
#pragma once

#include "symbol/symbols.h"

struct build_id {
    uint8_t bytes[BUILD_ID_BYTES]; /* padded with zeros */
    size_t size;                   /* 0 if not known */
};

struct build_id_text {
    char text[2 * BUILD_ID_BYTES + 1];
};

/* A longer one is cut short, as perf cuts it. */
struct build_id build_id_from(const void *data, size_t size);
/* False if either is unknown. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_text(const struct build_id *id);
