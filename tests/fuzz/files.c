/* The targets that are trace files. All but the first add the checksums or the compression that a
 * random change would break. */
#include <zlib.h>

#include "base/util.h"
#include "commands.h"
#include "event/stack_text.h"
#include "formats/perf/perf_stream.h"
#include "formats/recording/columns.h"
#include "fuzz.h"

#define PERF_RECORD_COMPRESSED 81
/* An odd size, so that records span pieces. */
#define PIECE_BYTES 333
#define MARKER "\307WHY"
#define EVENT_BYTES 24
/* Half a year. With longer ones, most traces would be refused for their span. */
#define LONGEST_STEP_NS (UINT64_C(1) << 54)

/* Places in a chunk's header. */
enum { COMPRESSION = 6, STORED_BYTES = 12, RAW_BYTES = 16, CHECKSUM = 36, SEAL = 40 };

void fuzz_file(struct cursor input)
{
    unsigned choice = fuzz_take_choice(&input);
    commands_read(input.at, input.left, choice);
}

static void read_and_free(bytes *file, unsigned choice)
{
    commands_read(file->items, file->count, choice);
    vec_free(file);
}

/* All of the input if `mark` is not in it after the first `least` bytes. */
static struct cursor take_until(struct cursor *input, size_t least, const char *mark, size_t size)
{
    const uint8_t *found =
        input->left > least ? memmem(input->at + least, input->left - least, mark, size) : NULL;
    size_t length = found ? (size_t)(found - input->at) : input->left;
    return (struct cursor){cursor_take(input, length), length};
}

/* A perf.data in pipe mode. From the end of its first round, it gets compressed. */
void fuzz_perf_zstd(struct cursor input)
{
    static const char round[] = {PERF_RECORD_FINISHED_ROUND, 0, 0, 0, 0, 0, 8, 0};
    unsigned choice = fuzz_take_choice(&input);
    bytes file = {0};
    struct cursor plain = take_until(&input, 0, round, sizeof(round));
    bytes_put(&file, plain.at, plain.left);
    while (input.left) {
        uint8_t packed[ZSTD_COMPRESSBOUND(PIECE_BYTES)];
        size_t size = (size_t)min64((int64_t)input.left, PIECE_BYTES);
        size = ZSTD_compress(packed, sizeof(packed), cursor_take(&input, size), size, 1);
        bytes_put_fixed(&file, PERF_RECORD_COMPRESSED, 6);
        bytes_put_fixed(&file, PERF_RECORD_HEADER_BYTES + size, 2);
        bytes_put(&file, packed, size);
    }
    read_and_free(&file, choice);
}

static void store(uint8_t *place, uint64_t value)
{
    uint32_t word = htole32((uint32_t)value);
    memcpy(place, &word, sizeof(word));
}

/* Chunks, each from one marker to the next. They get the sizes and checksums that fit. */
void fuzz_chunks(struct cursor input)
{
    unsigned choice = fuzz_take_choice(&input);
    bytes file = {0};
    chunk_put_file_header(&file);
    while (input.left >= CHUNK_HEADER_BYTES) {
        struct cursor chunk = take_until(&input, CHUNK_HEADER_BYTES, MARKER, strlen(MARKER));
        bytes_put(&file, chunk.at, chunk.left);
        uint8_t *header = file.items + file.count - chunk.left;
        size_t size = chunk.left - CHUNK_HEADER_BYTES;
        store(header + STORED_BYTES, size);
        if (!header[COMPRESSION])
            store(header + RAW_BYTES, size);
        store(header + CHECKSUM, crc32_z(0, header + CHUNK_HEADER_BYTES, size));
        store(header + SEAL, crc32_z(0, header, SEAL));
    }
    read_and_free(&file, choice);
}

static void put_chunk(bytes *file, struct chunk chunk, struct payload *payload)
{
    struct error error;
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    chunk.encoding = CHUNK_ENCODING;
    FUZZ_REQUIRE(chunk_put(file, &chunk, payload, zstd, &error));
    ZSTD_freeCCtx(zstd);
    vec_free(&payload->data);
    vec_free(&payload->part_ends);
}

/* They count from 1. NULL if there is no such text. */
static const char *name_at(struct cursor texts, uint64_t number)
{
    for (uint64_t i = 1; i < number && texts.left; i++)
        cursor_take(&texts, strnlen((const char *)texts.at, texts.left) + 1);
    return number && texts.left && *texts.at ? (const char *)texts.at : NULL;
}

static struct event take_event(struct cursor *input, struct cursor texts, int64_t last_ns)
{
    struct event event = {.kind = (uint8_t)max64(1, cursor_fixed(input, 1) % EVENT_KINDS)};
    event.flags = (uint8_t)cursor_fixed(input, 1);
    event.cpu = (uint16_t)cursor_fixed(input, 1);
    event.name = name_at(texts, cursor_fixed(input, 1));
    event.tid = (int32_t)cursor_fixed(input, 2);
    event.current = (int32_t)cursor_fixed(input, 2);
    event.value = (int64_t)(cursor_fixed(input, 8) & MARK_MOST_VALUE);
    int64_t step_ns = (int64_t)(cursor_fixed(input, 8) % LONGEST_STEP_NS);
    event.time_ns = min64(EVENT_MAX_TIME_NS, last_ns + step_ns);
    return event;
}

/* Texts, each ended by a zero, up to an empty one; then events with fields of fixed sizes, where a
 * change stays in one field. The texts are both the recording's info and the events' names. */
void fuzz_events(struct cursor input)
{
    unsigned choice = fuzz_take_choice(&input);
    struct cursor texts = take_until(&input, 0, "\0", 2);
    if (!texts.at || !cursor_take(&input, 2))
        return;
    texts.left++;

    bytes file = {0};
    struct payload payload = {0};
    chunk_put_file_header(&file);
    bytes_put(&payload.data, texts.at, texts.left);
    put_chunk(&file, (struct chunk){.kind = CHUNK_INFO}, &payload);

    struct columns_encoder encoder = {0};
    struct strpool stacks = {0};
    while (input.left >= EVENT_BYTES) {
        struct event event = take_event(&input, texts, encoder.last_ns);
        if (event.name && event_has_stack(event.kind))
            event.stack = stack_text_parse(event.name, &stacks);
        columns_encode(&encoder, &event);
    }
    int64_t end_ns = encoder.last_ns;
    columns_finish(&encoder, &payload, end_ns);
    columns_encoder_free(&encoder);
    strpool_free(&stacks);
    put_chunk(&file, (struct chunk){.kind = CHUNK_EVENTS, .end_ns = end_ns}, &payload);
    put_chunk(&file, (struct chunk){CHUNK_END, .sequence = 1, end_ns, end_ns}, &payload);
    read_and_free(&file, choice);
}
