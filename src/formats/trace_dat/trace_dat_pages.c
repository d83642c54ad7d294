#include "formats/trace_dat/trace_dat_pages.h"

#define READ_BYTES 32768
#define DELTA_BITS 27
#define STAMP_BITS 59
/* In a page's commit word, above the size of its data. */
#define MISSED_EVENTS (UINT64_C(1) << 31)
#define MISSED_STORED (UINT64_C(1) << 30)

/* A lower type is the size of an event, in words. */
enum { TYPE_PADDING = 29, TYPE_TIME_EXTEND, TYPE_TIME_STAMP };

static int64_t to_ns(const struct dat_file *file, uint64_t time)
{
    if (file->multiplier)
        time = ((time & UINT32_MAX) * file->multiplier >> file->shift) +
               ((time >> 32) * file->multiplier << (32 - file->shift));
    return (int64_t)(time + file->offset_ns);
}

/* A size in the second word counts that word too. */
static uint64_t body_size(uint64_t type, uint64_t second_word)
{
    return 4 * (type && type != TYPE_PADDING ? type : (uint32_t)(second_word - 1) / 4);
}

static void take_records(struct dat_pages *pages, struct cursor *data, uint64_t time)
{
    while (data->left && !data->failed) {
        uint64_t offset =
            pages->at + (pages->buffer->is_compressed ? 0 : (size_t)(data->at - pages->room.items));
        uint64_t word = cursor_fixed(data, 4);
        uint64_t type = data->big_endian ? word >> DELTA_BITS : word & 31;
        uint64_t delta = data->big_endian ? word & ((1 << DELTA_BITS) - 1) : word >> 5;
        if (type == TYPE_PADDING && !delta)
            return;
        uint64_t more = !type || type >= TYPE_PADDING ? cursor_fixed(data, 4) : 0;
        if (type == TYPE_TIME_STAMP)
            time = time >> STAMP_BITS << STAMP_BITS;
        time += delta + (type >= TYPE_TIME_EXTEND ? more << DELTA_BITS : 0);
        if (type >= TYPE_TIME_EXTEND)
            continue;
        uint64_t size = body_size(type, more);
        const uint8_t *body = cursor_take(data, size);
        if (!data->failed && type != TYPE_PADDING)
            vec_push(&pages->records,
                     (struct dat_record){body, (size_t)size, to_ns(pages->file, time), offset});
    }
}

static enum dat_page take_page(struct dat_pages *pages, struct cursor page)
{
    unsigned long_size = pages->file->long_size;
    bool is_cut = page.left < pages->buffer->page_size && pages->extent.is_cut;
    uint64_t time = cursor_fixed(&page, 8);
    uint64_t commit = cursor_fixed(&page, long_size);
    uint64_t size = commit & (MISSED_STORED - 1);
    struct cursor data = page;
    if (cursor_take(&page, size))
        data.left = (size_t)size;
    else if (!is_cut)
        return DAT_PAGE_DAMAGED;
    take_records(pages, &data, time);
    if (data.failed && !is_cut) {
        pages->records.count = 0;
        return DAT_PAGE_DAMAGED;
    }
    uint64_t missed = commit & MISSED_STORED ? cursor_fixed(&page, long_size) : 0;
    if (commit & MISSED_EVENTS)
        pages->missed = missed < EVENT_MAX_LOST ? (int64_t)missed : EVENT_MAX_LOST;
    return DAT_PAGE_READ;
}

/* Some releases leave the count of chunks out of a CPU's size. One that is killed leaves it 0. */
static enum dat_page load_chunk(struct dat_pages *pages, uint64_t end)
{
    if (pages->at == pages->extent.offset) {
        struct cursor count = dat_file_load(pages->file, pages->at, 4, &pages->room);
        pages->stated_chunks = cursor_fixed(&count, 4);
        pages->offset = pages->next = pages->at += 4;
    }
    if (pages->at >= end) {
        bool is_short = pages->chunks != pages->stated_chunks && !pages->extent.is_cut;
        pages->stated_chunks = pages->chunks;
        return is_short ? DAT_PAGE_DAMAGED : DAT_PAGE_NONE;
    }
    pages->chunks++;
    pages->unread = dat_file_unpack(pages->file, &pages->next, &pages->room);
    if (pages->unread.failed && pages->extent.is_cut && pages->next > end)
        return DAT_PAGE_NONE;
    return pages->unread.failed ? DAT_PAGE_DAMAGED : DAT_PAGE_READ;
}

static enum dat_page load(struct dat_pages *pages)
{
    uint64_t end = pages->extent.offset + pages->extent.size;
    pages->offset = pages->at = pages->next ? pages->next : pages->extent.offset;
    if (pages->buffer->is_compressed && pages->extent.size)
        return load_chunk(pages, end);
    if (pages->at >= end)
        return DAT_PAGE_NONE;
    uint64_t size = (uint64_t)max64((int64_t)pages->buffer->page_size, READ_BYTES);
    pages->next = size < end - pages->at ? pages->at + size : end;
    pages->unread = dat_file_load(pages->file, pages->at, pages->next - pages->at, &pages->room);
    return pages->unread.left ? DAT_PAGE_READ : DAT_PAGE_DAMAGED;
}

enum dat_page dat_pages_next(struct dat_pages *pages)
{
    pages->records.count = 0;
    pages->missed = -1;
    enum dat_page status = pages->unread.left ? DAT_PAGE_READ : load(pages);
    if (status != DAT_PAGE_READ)
        return status;
    if (!pages->buffer->is_compressed)
        pages->offset = pages->at + (size_t)(pages->unread.at - pages->room.items);
    struct cursor page;
    cursor_take_array(
        &pages->unread,
        (uint64_t)min64((int64_t)pages->unread.left, (int64_t)pages->buffer->page_size), 1, &page);
    status = take_page(pages, page);
    if (status == DAT_PAGE_DAMAGED && pages->buffer->is_compressed)
        pages->unread.left = 0;
    return status;
}

void dat_pages_free(struct dat_pages *pages)
{
    vec_free(&pages->room);
    vec_free(&pages->records);
}
