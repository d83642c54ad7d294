/* The formats are those of StructType, StructField and Name in Go's src/internal/abi/type.go. */
#include "symbol/runtimes/go/go_types.h"

#include "base/memory.h"
#include "base/util.h"

#define PIECE_BYTES 65536
#define MOST_TYPE_BYTES (UINT64_C(1) << 28)
#define NAME_BYTES 32
#define MOST_FIELDS 128
#define MOST_TRIES 16

#define POINTEE_OFFSET 48
#define FIELDS_OFFSET 56
/* Of a struct type that has a name. Its fields follow. */
#define DESCRIPTION_BYTES 96

struct field_entry {
    uint64_t name, type, offset;
};

/* Where these bytes next are among the types, from `from` on; or 0. */
static uint64_t search(struct target *target, uint64_t from, const void *wanted, size_t size)
{
    struct address_range types = target->image->go.types;
    uint64_t end = types.end + target->bias;
    AUTO_FREE uint8_t *piece = memory_resize(NULL, PIECE_BYTES + NAME_BYTES, 1);
    for (; from < end && types.end - types.start < MOST_TYPE_BYTES; from += PIECE_BYTES) {
        size_t length = (size_t)min64((int64_t)(end - from), PIECE_BYTES + NAME_BYTES);
        if (!target_read(target, from, piece, length))
            break;
        const uint8_t *found = memmem(piece, length, wanted, size);
        if (found)
            return from + (uint64_t)(found - piece);
    }
    return 0;
}

/* Flags that say that it is not exported, its length, and its letters. Returns the size. */
static size_t spell(const char *name, char out[NAME_BYTES])
{
    return (size_t)snprintf(out, NAME_BYTES, "%c%c%s", 0, (int)strlen(name), name);
}

static uint64_t struct_of(struct target *target, uint64_t entry)
{
    for (int left = MOST_FIELDS; left; left--, entry -= sizeof(struct field_entry))
        if (target_word(target, entry - DESCRIPTION_BYTES + FIELDS_OFFSET) == entry)
            return entry - DESCRIPTION_BYTES;
    return 0;
}

uint64_t go_types_find(struct target *target, const char *field)
{
    char spelling[NAME_BYTES];
    uint64_t start = target->image->go.types.start + target->bias, entry = start, type = 0;
    uint64_t name = search(target, start, spelling, spell(field, spelling));
    for (int left = MOST_TRIES; left && name && entry && !type; left--) {
        entry = search(target, entry + 1, &name, sizeof(name));
        type = entry ? struct_of(target, entry) : 0;
    }
    return type;
}

bool go_types_field(struct target *target, uint64_t type, const char *name, struct go_field *field)
{
    struct field_entry entries[MOST_FIELDS];
    char spelling[NAME_BYTES], found[NAME_BYTES];
    size_t size = spell(name, spelling);
    uint64_t slice[2];
    if (!target_read(target, type + FIELDS_OFFSET, slice, sizeof(slice)) ||
        slice[1] > MOST_FIELDS ||
        !target_read(target, slice[0], entries, (size_t)slice[1] * sizeof(*entries)))
        return false;
    for (const struct field_entry *entry = entries; entry < entries + slice[1]; entry++) {
        if (target_read(target, entry->name, found, size) && memcmp(found, spelling, size) == 0) {
            *field = (struct go_field){entry->type, (uint32_t)entry->offset};
            return entry->offset <= UINT16_MAX;
        }
    }
    return false;
}

uint64_t go_types_pointee(struct target *target, uint64_t type)
{
    return target_word(target, type + POINTEE_OFFSET);
}
