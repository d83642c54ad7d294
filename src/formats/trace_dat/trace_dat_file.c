#include "formats/trace_dat/trace_dat_file.h"

#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/util.h"
#include "formats/trace_dat/trace_dat_options.h"

#define MOST_BYTES ((uint64_t)128 << 20)
#define MAGIC_BYTES 10
#define MOST_WORD_BYTES 256
#define SECTION_HEADER_BYTES 16
#define SECTION_IS_COMPRESSED 1
#define AUTO_BYTES CLEANUP(free_bytes)

static void free_bytes(bytes *room)
{
    vec_free(room);
}

struct cursor dat_file_load(const struct dat_file *file, uint64_t offset, uint64_t size,
                            bytes *room)
{
    uint64_t left = offset < file->size && size <= MOST_BYTES ? file->size - offset : 0;
    size_t wanted = (size_t)(size < left ? size : left);
    vec_reserve(room, wanted + 1);
    room->count = (size_t)max64(0, pread(file->fd, room->items, wanted, (off_t)offset));
    progress_advance((int64_t)room->count);
    return (struct cursor){room->items, room->count, room->count < size, file->big_endian};
}

struct cursor dat_file_unpack(const struct dat_file *file, uint64_t *offset, bytes *room)
{
    AUTO_BYTES bytes packed = {0};
    struct cursor sizes = dat_file_load(file, *offset, 8, &packed);
    uint64_t packed_size = cursor_fixed(&sizes, 4);
    uLongf size = (uLongf)cursor_fixed(&sizes, 4);
    struct cursor from = dat_file_load(file, *offset + 8, packed_size, &packed);
    *offset += 8 + packed_size;
    if (from.failed || !size || size > MOST_BYTES)
        return (struct cursor){.failed = true};
    vec_reserve(room, size);
    room->count = size;
    bool is_whole = file->is_zlib
                        ? uncompress(room->items, &size, from.at, from.left) == Z_OK
                        : ZSTD_decompress(room->items, size, from.at, from.left) == room->count;
    is_whole &= size == room->count;
    return (struct cursor){room->items, is_whole ? room->count : 0, !is_whole, file->big_endian};
}

/* These read the headers in turn. Past the end of the file they give nothing, and `at` shows it. */
static uint64_t next_number(struct dat_file *file, unsigned size)
{
    uint8_t data[8] = {0};
    bool is_there = pread(file->fd, data, size, (off_t)file->at) == (ssize_t)size;
    file->at += size;
    return is_there ? load_fixed(data, size, file->big_endian) : 0;
}

static const char *next_word(struct dat_file *file)
{
    AUTO_BYTES bytes room = {0};
    struct cursor text = dat_file_load(file, file->at, MOST_WORD_BYTES, &room);
    const char *word = strpool_add(&file->source->strings, (const char *)text.at, text.left);
    file->at += strlen(word) + 1;
    return word;
}

static bool is_inside(const struct dat_file *file)
{
    return file->at <= file->size;
}

/* Of one that has its size in front. */
static void skip_text(struct dat_file *file, unsigned size_bytes)
{
    uint64_t size = next_number(file, size_bytes);
    file->at += size < file->size ? size : file->size;
}

static void skip_formats(struct dat_file *file)
{
    for (uint64_t count = next_number(file, 4); count && is_inside(file); count--)
        skip_text(file, 8);
}

static bool lacks(const struct dat_file *file, uint64_t offset, const char *part,
                  struct error *error)
{
    return error_set(error,
                     "%s is cut off or damaged near byte %" PRIu64
                     ": %s, which its events need, cannot be read; copy it again",
                     file->name, offset < file->size ? offset : file->size, part);
}

static struct cursor load_section(const struct dat_file *file, enum dat_id id, uint64_t offset,
                                  bytes *room)
{
    struct cursor header = dat_file_load(file, offset, SECTION_HEADER_BYTES, room);
    if (cursor_fixed(&header, 2) != id || header.failed)
        return (struct cursor){.failed = true};
    bool is_compressed = cursor_fixed(&header, 2) & SECTION_IS_COMPRESSED;
    cursor_take(&header, 4); /* its description */
    offset += SECTION_HEADER_BYTES;
    return is_compressed ? dat_file_unpack(file, &offset, room)
                         : dat_file_load(file, offset, cursor_fixed(&header, 8), room);
}

char *dat_file_text(const struct dat_file *file, enum dat_id id)
{
    AUTO_BYTES bytes room = {0};
    unsigned size_bytes = id == DAT_CMDLINES ? 8 : 4;
    bool has_sections = file->source->info.version == 7;
    uint64_t offset = file->sections[id];
    struct cursor text = has_sections ? load_section(file, id, offset, &room)
                                      : dat_file_load(file, offset, size_bytes, &room);
    uint64_t size = cursor_fixed(&text, size_bytes);
    if (!has_sections)
        text = dat_file_load(file, offset + size_bytes, size, &room);
    return memory_printf("%.*s", (int)text.left, text.left ? (const char *)text.at : "");
}

static void read_table_v6(struct dat_file *file, struct dat_buffer *buffer)
{
    AUTO_BYTES bytes room = {0};
    file->at = buffer->offset < file->size ? buffer->offset : file->size;
    if (strcmp(next_word(file), "flyrecord") != 0)
        return;
    for (uint64_t cpu = 0; cpu < file->cpu_count && cpu < EVENT_MAX_CPUS; cpu++) {
        uint64_t offset = next_number(file, 8);
        vec_push(&buffer->cpus, (struct dat_extent){cpu, offset, next_number(file, 8)});
    }
    /* Early releases wrote rubbish here. */
    uint64_t size = file->sections[DAT_TRACECLOCK] ? next_number(file, 8) : 0;
    if (size < MOST_WORD_BYTES) {
        buffer->clock = dat_chosen_clock(file, dat_file_load(file, file->at, size, &room));
        file->at += size;
    }
    buffer->start = file->at;
    vec_each (other, &file->buffers)
        if (other->offset > buffer->offset && (!buffer->end || other->offset < buffer->end))
            buffer->end = other->offset;
}

/* `head` gets the file from its start to the end of its formats. */
static bool read_v6(struct dat_file *file, bytes *head, struct error *error)
{
    for (int i = 0; i < 2; i++) { /* header_page and header_event */
        next_word(file);
        skip_text(file, 8);
    }
    skip_formats(file);
    for (uint64_t systems = next_number(file, 4); systems && is_inside(file); systems--) {
        next_word(file);
        skip_formats(file);
    }
    if (dat_file_load(file, 0, file->at, head).failed)
        return lacks(file, file->at, "the formats", error);
    for (int id = DAT_KALLSYMS; id <= DAT_CMDLINES; id++) {
        file->sections[id] = file->at;
        skip_text(file, id == DAT_CMDLINES ? 8 : 4);
    }
    file->cpu_count = next_number(file, 4);

    AUTO_BYTES bytes room = {0};
    uint64_t top = file->at;
    const char *word = next_word(file);
    dat_buffer_at(file, top);
    if (after_prefix(word, "options")) {
        for (uint64_t id; (id = next_number(file, 2));) {
            uint64_t size = next_number(file, 4);
            dat_option_take(file, id, dat_file_load(file, file->at, size, &room));
            file->at += size;
        }
        file->buffers.items->offset = top = file->at;
        word = next_word(file);
    }
    if (strcmp(word, "flyrecord") != 0 && !after_prefix(word, "latency"))
        return lacks(file, top, "the table of CPUs", error);
    if (after_prefix(word, "latency"))
        file->buffers.count = 0;
    vec_each (buffer, &file->buffers)
        read_table_v6(file, buffer);
    return true;
}

/* Returns the offset of the next, or 0. `seen` has the offsets of those that have been read. */
static uint64_t read_options_v7(struct dat_file *file, uint64_t offset, struct map *seen)
{
    AUTO_BYTES bytes room = {0};
    if (map_find(seen, offset))
        return 0;
    map_put(seen, offset);
    struct cursor options = load_section(file, DAT_OPTIONS, offset, &room);
    while (options.left) {
        struct cursor body;
        uint64_t id = cursor_fixed(&options, 2);
        cursor_take_array(&options, cursor_fixed(&options, 4), 1, &body);
        if (!body.at)
            break;
        if (id == DAT_OPTIONS)
            return cursor_fixed(&body, 8);
        dat_option_take(file, id, body);
    }
    return 0;
}

/* The options that point to a section are written after it, and a cut takes them first. So the
 * sections are also looked for, one after the other. */
static void find_sections_v7(struct dat_file *file)
{
    struct map seen = {0};
    for (uint64_t offset = next_number(file, 8); offset;)
        offset = read_options_v7(file, offset, &seen);
    for (uint64_t size = 1; size && file->at + SECTION_HEADER_BYTES <= file->size;) {
        uint64_t offset = file->at;
        uint64_t id = next_number(file, 2);
        file->at += 6;
        size = next_number(file, 8);
        file->at += size < file->size ? size : file->size;
        if (id == DAT_OPTIONS)
            read_options_v7(file, offset, &seen);
        else if (id == DAT_BUFFER)
            dat_buffer_at(file, offset);
        else if (id >= DAT_HEADERS && id < DAT_IDS && !file->sections[id])
            file->sections[id] = offset;
    }
    map_free(&seen);
}

static void read_buffer_v7(struct dat_file *file, struct dat_buffer *buffer)
{
    file->at = buffer->offset < file->size ? buffer->offset : file->size;
    if (next_number(file, 2) != DAT_BUFFER)
        return;
    buffer->is_compressed = next_number(file, 2) & SECTION_IS_COMPRESSED;
    file->at += 4;
    uint64_t size = next_number(file, 8);
    buffer->start = file->at;
    buffer->end = size && size <= INT64_MAX ? file->at + size : 0;
    buffer->clock = buffer->clock ? buffer->clock : file->clock;
}

/* `head` gets the same as from version 6. */
static bool read_v7(struct dat_file *file, bytes *head, struct error *error)
{
    AUTO_BYTES bytes room = {0};
    dat_file_load(file, 0, file->at, head);
    const char *compression = next_word(file);
    file->is_zlib = strcmp(compression, "zlib") == 0;
    if (!file->is_zlib && strcmp(compression, "zstd") != 0 && strcmp(compression, "none") != 0)
        return lacks(file, file->at, "the name of its compression", error);
    next_word(file); /* its version */
    find_sections_v7(file);
    for (int id = DAT_HEADERS; id <= DAT_FORMATS; id++) {
        struct cursor section = load_section(file, id, file->sections[id], &room);
        if (section.failed || !file->sections[id])
            return lacks(file, file->sections[id] ? file->sections[id] : file->at, "the formats",
                         error);
        bytes_put(head, section.at, section.left);
    }
    if (!file->buffers.count && file->at != file->size)
        return lacks(file, file->at, "the table of CPUs", error);
    vec_each (buffer, &file->buffers)
        read_buffer_v7(file, buffer);
    return true;
}

/* The file's own size of a long is that of user space. */
static unsigned find_long_size(const bytes *head)
{
    static const char wide[] = "commit;\toffset:8;\tsize:8;";
    static const char narrow[] = "commit;\toffset:8;\tsize:4;";
    return memmem(head->items, head->count, wide, strlen(wide))       ? 8
           : memmem(head->items, head->count, narrow, strlen(narrow)) ? 4
                                                                      : 0;
}

bool dat_file_read(struct dat_file *file, struct error *error)
{
    AUTO_BYTES bytes head = {0};
    struct source_info *info = &file->source->info;
    file->size = (uint64_t)max64(0, lseek(file->fd, 0, SEEK_END));
    file->at = MAGIC_BYTES;
    const char *version = next_word(file);
    if (strcmp(version, "6") != 0 && strcmp(version, "7") != 0)
        return error_set(error,
                         "%s has no version 6 or 7 at byte %d, so it is damaged or of another "
                         "kind; pipe `trace-cmd report -t` into `cpuwhy -i -`",
                         file->name, MAGIC_BYTES);
    info->version = *version - '0';
    file->big_endian = next_number(file, 1);
    file->at++;
    file->page_size = next_number(file, 4);
    uint64_t formats = file->at;
    if (!(info->version == 6 ? read_v6 : read_v7)(file, &head, error))
        return false;
    file->long_size = find_long_size(&head);
    if (file->long_size)
        file->tracing =
            tracing_data_parse((struct cursor){head.items, head.count}, &file->source->strings);
    return file->tracing || lacks(file, formats, "the formats", error);
}

void dat_file_free(struct dat_file *file)
{
    close(file->fd);
    vec_each (buffer, &file->buffers)
        vec_free(&buffer->cpus);
    vec_free(&file->buffers);
    vec_free(&file->stats);
    tracing_data_destroy(file->tracing);
}
