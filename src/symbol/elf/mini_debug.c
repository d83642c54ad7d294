#include "symbol/elf/mini_debug.h"

#include <lzma.h>

/* xz -9 needs 65 MiB. */
#define MOST_DECODER_BYTES (80 << 20)
#define MOST_BYTES (128 << 20)
#define STEP_BYTES (64 << 10)

static bool unpack(const Elf_Data *packed, bytes *out)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MOST_DECODER_BYTES, 0);
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    while (result == LZMA_OK && out->count < MOST_BYTES) {
        vec_reserve(out, out->count + STEP_BYTES);
        stream.next_out = out->items + out->count;
        stream.avail_out = STEP_BYTES;
        result = lzma_code(&stream, LZMA_FINISH);
        out->count = (size_t)stream.total_out;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

bool mini_debug_open(const struct elf_file *file, struct elf_file *inner, bytes *memory)
{
    const Elf_Data *packed = elf_rawdata(elf_file_section(file, ".gnu_debugdata"), NULL);
    if (packed && packed->d_buf && unpack(packed, memory) &&
        elf_file_wrap(inner, memory->items, memory->count))
        return true;
    vec_free(memory);
    return false;
}
