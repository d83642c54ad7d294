#include "export/sql_rows.h"

#include "base/util.h"

/* The owners that have not ended share this much memory, but small chunks are slow to read. */
#define UNSAVED_BYTES (512 << 10)
#define LEAST_CHUNK_BYTES 256

struct owned {
    struct paged_record record;
    struct paged_list list;
    int64_t end_ns; /* of its latest row, where the next nearly always starts */
};

struct sql_rows sql_rows_empty(void)
{
    return (struct sql_rows){.store = PAGED(uint8_t), .lists = PAGED_MAP(struct owned)};
}

void sql_rows_add(struct sql_rows *rows, uint32_t owner, const struct sql_row *row)
{
    struct owned *owned = paged_map_open(&rows->lists, owner);
    bytes *out = &owned->list.unsaved;
    bytes_put_varint(out, (uint64_t)(row->start_ns - owned->end_ns));
    bytes_put_varint(out, (uint64_t)row->duration_ns);
    bytes_put_varint(out, row->irq_ns == NO_VALUE ? 0 : (uint64_t)row->irq_ns + 1);
    bytes_put_varint(out, row->other);
    bytes_put_varint(out, row->kind_id);
    bytes_put_varint(out, (uint64_t)row->cpu + 1);
    owned->end_ns = row->start_ns + row->duration_ns;
    if (out->count >= LEAST_CHUNK_BYTES && out->count * rows->lists.open.count >= UNSAVED_BYTES)
        paged_list_save(&rows->store, &owned->list);
    rows->count++;
    rows->owners = owner < rows->owners ? rows->owners : owner + 1;
}

void sql_rows_end(struct sql_rows *rows, uint32_t owner)
{
    struct owned *owned = paged_map_at(&rows->lists, owner);
    paged_list_save(&rows->store, &owned->list);
    vec_free(&owned->list.unsaved);
    paged_map_close(&rows->lists, owner);
}

void sql_rows_rewind(struct sql_rows *rows, uint32_t owner)
{
    const struct owned *owned = paged_map_at(&rows->lists, owner);
    paged_list_rewind(&rows->reader, &rows->store, &owned->list);
    rows->read_ns = 0;
}

bool sql_rows_next(struct sql_rows *rows, struct sql_row *row)
{
    struct cursor *in = &rows->reader.chunk;
    if (!paged_list_has_more(&rows->reader))
        return false;
    row->start_ns = rows->read_ns + (int64_t)cursor_varint(in);
    row->duration_ns = (int64_t)cursor_varint(in);
    uint64_t irq_ns = cursor_varint(in);
    row->irq_ns = irq_ns ? (int64_t)(irq_ns - 1) : NO_VALUE;
    row->other = (uint32_t)cursor_varint(in);
    row->kind_id = (uint32_t)cursor_varint(in);
    row->cpu = (int32_t)cursor_varint(in) - 1;
    rows->read_ns = row->start_ns + row->duration_ns;
    return true;
}

void sql_rows_free(struct sql_rows *rows)
{
    map_each (entry, &rows->lists.open)
        vec_free(&((struct owned *)entry->pointer)->list.unsaved);
    paged_map_free(&rows->lists);
    paged_free(&rows->store);
    paged_list_reader_free(&rows->reader);
}
