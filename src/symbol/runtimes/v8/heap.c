#include "symbol/runtimes/v8/heap.h"

#include "base/util.h"

#define WEAK_BIT 2
#define MOST_ARRAY_BYTES (1 << 20)
#define MOST_PARTS 256

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset)
{
    return v8_is_pointer(object) ? target_word(heap->target, v8_address(object, offset)) : 0;
}

/* Only the map of maps is its own map, so few other words pass for an object. */
int v8_type(const struct v8_heap *heap, uint64_t object)
{
    uint64_t map = v8_field(heap, object, 0), meta = v8_field(heap, map, 0);
    uint16_t type = 0;
    if (!v8_is_pointer(meta) || v8_field(heap, meta, 0) != meta ||
        !target_read(heap->target, v8_address(map, heap->at.map_type), &type, sizeof(type)))
        return -1;
    return type;
}

uint64_t v8_typed_field(const struct v8_heap *heap, uint64_t object, int64_t offset, int type)
{
    uint64_t field = v8_field(heap, object, offset);
    return field && v8_type(heap, field) == type ? field : 0;
}

/* The new address takes the place of the map, without a tag. */
uint64_t v8_forwarded(const struct v8_heap *heap, uint64_t object)
{
    uint64_t first = v8_field(heap, object, 0);
    return first && !(first & 7) ? first + V8_TAG : object;
}

uint64_t v8_element(const struct v8_heap *heap, uint64_t array, int64_t index)
{
    const struct v8_layout *at = &heap->at;
    int type = v8_type(heap, array);
    bool is_array = type == at->array_type || type == at->trusted_array_type ||
                    type == at->protected_array_type || type == at->weak_array_type ||
                    type == at->trusted_weak_array_type;
    if (!is_array || index < 0 || index >= v8_integer(v8_field(heap, array, at->array_length)))
        return 0;
    uint64_t element = v8_field(heap, array, at->array_data + index * 8);
    return element & V8_TAG ? element & ~(uint64_t)WEAK_BIT : element;
}

bool v8_bytes(const struct v8_heap *heap, uint64_t array, bytes *out)
{
    const struct v8_layout *at = &heap->at;
    int type = v8_type(heap, array);
    if (type != at->bytes_type && type != at->trusted_bytes_type && type != at->bytecode_type)
        return false;
    int32_t length = v8_integer(v8_field(heap, array, at->array_length));
    if (length <= 0 || length > MOST_ARRAY_BYTES)
        return length == 0;
    vec_reserve(out, (size_t)length);
    uint64_t data =
        v8_address(array, type == at->bytecode_type ? at->bytecode_data : at->array_data);
    out->count = target_read(heap->target, data, out->items, (size_t)length) ? (size_t)length : 0;
    return out->count;
}

static size_t length_of(const struct v8_heap *heap, uint64_t string)
{
    return (size_t)target_number(heap->target, v8_address(string, heap->at.string_length),
                                 sizeof(uint32_t));
}

/* A string is flat, or a view of another, or two others joined. */
bool v8_string_pieces(const struct v8_heap *heap, uint64_t string, size_t most, v8_pieces *out)
{
    const struct v8_layout *at = &heap->at;
    struct part {
        uint64_t string;
        size_t from, count;
    } parts[MOST_PARTS + 2] = {{string, 0, v8_is_pointer(string) ? length_of(heap, string) : 0}};
    size_t left = 1;
    for (int i = 0; left && i < MOST_PARTS; i++) {
        struct part part = parts[--left];
        int type = v8_type(heap, part.string), form = type & at->representation_mask;
        if (type < 0 || type >= at->first_nonstring_type || part.count > most ||
            (uint64_t)part.from + part.count > length_of(heap, part.string))
            return false;
        size_t width = type & at->one_byte_tag ? 1 : 2;
        if (form == at->sequential_tag ||
            (form == at->external_tag && !(type & at->uncached_mask))) {
            uint64_t data = form == at->sequential_tag
                                ? v8_address(part.string, at->string_characters)
                                : v8_field(heap, part.string, at->external_data);
            vec_push(out, (struct v8_piece){data + part.from * width, part.count, width});
        } else if (form == at->thin_tag) {
            part.string = v8_field(heap, part.string, at->thin_actual);
            parts[left++] = part;
        } else if (form == at->sliced_tag) {
            part.from += (uint32_t)v8_integer(v8_field(heap, part.string, at->slice_offset));
            part.string = v8_field(heap, part.string, at->slice_parent);
            parts[left++] = part;
        } else if (form == at->cons_tag && !part.from) {
            uint64_t first = v8_field(heap, part.string, at->cons_first);
            size_t count = (size_t)min64((int64_t)length_of(heap, first), (int64_t)part.count);
            parts[left++] =
                (struct part){v8_field(heap, part.string, at->cons_second), 0, part.count - count};
            parts[left++] = (struct part){first, 0, count};
        } else {
            return false;
        }
    }
    return !left;
}

bool v8_name(const struct v8_heap *heap, uint64_t string, char *out)
{
    v8_pieces pieces = {0};
    size_t length = 0;
    *out = 0;
    if (!v8_is_pointer(string) || v8_type(heap, string) >= heap->at.first_nonstring_type ||
        length_of(heap, string) >= TARGET_NAME_BYTES)
        return !v8_is_pointer(string) || v8_type(heap, string) >= 0;
    bool is_read = v8_string_pieces(heap, string, TARGET_NAME_BYTES, &pieces), is_name = is_read;
    vec_each (piece, &pieces) {
        if (!is_name || !piece->count)
            continue;
        const char *text = target_name(heap->target, piece->address, piece->count, piece->width);
        is_name = text && length + strlen(text) < TARGET_NAME_BYTES;
        if (is_name)
            length = (size_t)(stpcpy(out + length, text) - out);
    }
    out[is_name ? length : 0] = 0;
    vec_free(&pieces);
    return is_read && v8_type(heap, string) >= 0;
}
