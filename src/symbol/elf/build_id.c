#include "symbol/elf/build_id.h"

#include "base/util.h"

struct build_id build_id_from(const void *data, size_t size)
{
    struct build_id id = {.size = size < BUILD_ID_BYTES ? size : BUILD_ID_BYTES};
    memcpy(id.bytes, data, id.size);
    return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    /* Before Linux 5.10, perf padded short ones and did not store their size. */
    return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_BYTES) == 0;
}

struct build_id_text build_id_text(const struct build_id *id)
{
    struct build_id_text hex = {""};
    for (size_t i = 0; i < id->size; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
    return hex;
}
