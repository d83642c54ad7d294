#include "export/protobuf.h"

enum wire_type { WIRE_VARINT = 0, WIRE_LENGTH = 2 };

#define MOST_VARINT_BYTES 10

void protobuf_number(bytes *out, unsigned field, int64_t value)
{
    bytes_put_varint(out, field << 3 | WIRE_VARINT);
    bytes_put_varint(out, (uint64_t)value);
}

void protobuf_text(bytes *out, unsigned field, const char *text)
{
    if (!text)
        return;
    size_t opened = protobuf_open(out, field);
    bytes_put(out, text, strlen(text));
    protobuf_close(out, opened);
}

/* It leaves one byte for the length, which nearly always does. */
size_t protobuf_open(bytes *out, unsigned field)
{
    bytes_put_varint(out, field << 3 | WIRE_LENGTH);
    vec_push(out, 0);
    return out->count;
}

void protobuf_close(bytes *out, size_t opened)
{
    size_t size = out->count - opened;
    uint8_t length[MOST_VARINT_BYTES];
    bytes_put_varint(out, size);
    size_t width = out->count - opened - size;
    memcpy(length, out->items + opened + size, width);
    if (width > 1)
        memmove(out->items + opened + width - 1, out->items + opened, size);
    memcpy(out->items + opened - 1, length, width);
    out->count--;
}
