/* Writes the wire format of protocol buffers: varints, and fields with a length. */
#pragma once

#include "base/bytes.h"

/* For any of int32, int64, uint32, uint64, bool and enum. */
void protobuf_number(bytes *out, unsigned field, int64_t value);
/* `text` must be valid UTF-8; see printable.h. NULL leaves the field out. */
void protobuf_text(bytes *out, unsigned field, const char *text);

/* What is put between these two is a nested message, or packed varints. */
size_t protobuf_open(bytes *out, unsigned field);
void protobuf_close(bytes *out, size_t opened);
