#include "symbol/runtimes/hotspot/code_cache.h"

#include "base/memory.h"
#include "base/util.h"
#include "base/words.h"

/* Stacks are about as late as this when they get here. */
#define TRUSTED_NS (20 * MS)
#define FREE_SEGMENT 0xff
#define MOST_PART_BYTES (4 << 20)
#define MOST_FRAME_WORDS (1 << 15)

bool jvm_read_heaps(struct jvm *jvm)
{
    struct target *target = &jvm->runtime.target;
    const uint64_t *of = jvm->layout.of;
    uint64_t array = target_word(target, of[JVM_CODE_HEAPS]);
    uint64_t count = jvm_read(jvm, array, JVM_ARRAY_LENGTH);
    uint64_t items = jvm_read(jvm, array, JVM_ARRAY_DATA);
    if (!count || count > JVM_MOST_HEAPS)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t at = target_word(target, items + i * sizeof(uint64_t));
        struct code_heap *heap = &jvm->heaps[i];
        *heap = (struct code_heap){jvm_read(jvm, at + of[JVM_HEAP_MEMORY], JVM_SPACE_LOW),
                                   jvm_read(jvm, at + of[JVM_HEAP_MEMORY], JVM_SPACE_HIGH),
                                   jvm_read(jvm, at + of[JVM_HEAP_SEGMENT_MAP], JVM_SPACE_LOW),
                                   (unsigned)jvm_read(jvm, at, JVM_HEAP_SEGMENT_SHIFT)};
        if (heap->start >= heap->end || heap->segment_shift > 16)
            return false;
    }
    jvm->heap_count = (size_t)count;
    return true;
}

const struct code_heap *jvm_heap_of(const struct jvm *jvm, uint64_t pc)
{
    for (size_t i = 0; i < jvm->heap_count; i++)
        if (pc >= jvm->heaps[i].start && pc < jvm->heaps[i].end)
            return &jvm->heaps[i];
    return NULL;
}

/* Each segment's byte in the map says how far back to go, and a block's first has 0. */
static uint64_t find_start(struct jvm *jvm, const struct code_heap *heap, uint64_t pc)
{
    uint64_t segment = (pc - heap->start) >> heap->segment_shift;
    for (uint8_t back = 1; back; segment -= back)
        if (!target_read(&jvm->runtime.target, heap->segment_map + segment, &back, 1) ||
            back == FREE_SEGMENT || back > segment)
            return 0;
    return heap->start + (segment << heap->segment_shift) + jvm->layout.of[JVM_SIZEOF_BLOCK];
}

/* The blob's fields, after those of its block. False if the block is free. */
static bool read_header(struct jvm *jvm, uint64_t start, uint8_t *header)
{
    uint8_t block[2 * JVM_OBJECT_BYTES] = {0};
    size_t skipped = (size_t)jvm->layout.of[JVM_SIZEOF_BLOCK];
    /* A small blob may be the last thing that is mapped, and its own fields come first. */
    for (size_t size = JVM_OBJECT_BYTES; size >= JVM_OBJECT_BYTES / 4; size /= 4)
        if (target_read(&jvm->runtime.target, start - skipped, block, size))
            break;
    memcpy(header, block + skipped, JVM_OBJECT_BYTES);
    return jvm_field(&jvm->layout, block, JVM_BLOCK_USED);
}

static bool has_method(const struct blob *blob)
{
    return blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER;
}

static uint64_t identity_of(const struct jvm *jvm, const struct blob *blob, const uint8_t *header)
{
    const struct jvm_layout *layout = &jvm->layout;
    return map_pair(jvm_field(layout, header, JVM_BLOB_NAME),
                    jvm_field(layout, header, has_method(blob) ? JVM_NMETHOD_ID : JVM_BLOB_SIZE));
}

static enum blob_kind kind_of(const char *name)
{
    return strcmp(name, "nmethod") == 0                                     ? BLOB_COMPILED
           : strcmp(name, "native nmethod") == 0                            ? BLOB_NATIVE_WRAPPER
           : strcmp(name, "Interpreter") == 0                               ? BLOB_INTERPRETER
           : words_have("vtable adapters InlineCache", name, WORD_ANYWHERE) ? BLOB_FRAMELESS
                                                                            : BLOB_STUB;
}

/* Of a field that is an address in some versions, and an offset from `base` in others. */
static uint64_t address_in(const struct jvm *jvm, const uint8_t *header, enum jvm_item field,
                           uint64_t base)
{
    return jvm_field(&jvm->layout, header, field) +
           (jvm->layout.bytes[field] < sizeof(uint64_t) ? base : 0);
}

static bool copy_part(struct jvm *jvm, bytes *part, uint64_t start, uint64_t end)
{
    if (end - start > MOST_PART_BYTES)
        return false;
    size_t size = (size_t)(end - start);
    vec_reserve(part, size);
    part->count = size;
    return !size || target_read(&jvm->runtime.target, start, part->items, size);
}

/* It is copied, so that it still serves once the method is freed or the process has gone. */
static bool copy_debug_info(struct jvm *jvm, struct blob *blob, const uint8_t *header)
{
    const struct jvm_layout *layout = &jvm->layout;
    bool is_apart = layout->bytes[JVM_BLOB_MUTABLE];
    uint64_t base = is_apart ? jvm_field(layout, header, JVM_NMETHOD_IMMUTABLE) : blob->start;
    uint64_t pcs = address_in(jvm, header, JVM_NMETHOD_PCS, base);
    uint64_t scopes = address_in(jvm, header, JVM_NMETHOD_SCOPES, base);
    if (!is_apart)
        return copy_part(jvm, &blob->metadata, address_in(jvm, header, JVM_NMETHOD_METADATA, base),
                         scopes) &&
               copy_part(jvm, &blob->scopes, scopes, pcs) &&
               copy_part(jvm, &blob->pcs, pcs,
                         address_in(jvm, header, JVM_NMETHOD_DEPENDENCIES, base));
    uint64_t mutable = jvm_field(layout, header, JVM_BLOB_MUTABLE);
    return copy_part(jvm, &blob->metadata,
                     address_in(jvm, header, JVM_BLOB_RELOCATION_SIZE, mutable),
                     address_in(jvm, header, JVM_BLOB_MUTABLE_SIZE, mutable)) &&
           copy_part(jvm, &blob->pcs, pcs, scopes) &&
           copy_part(jvm, &blob->scopes, scopes,
                     address_in(jvm, header, JVM_NMETHOD_IMMUTABLE_SIZE, base));
}

static bool read_blob(struct jvm *jvm, struct blob *blob, const uint8_t *header)
{
    const struct jvm_layout *layout = &jvm->layout;
    struct target *target = &jvm->runtime.target;
    char name[128];
    uint64_t name_address = jvm_field(layout, header, JVM_BLOB_NAME);
    if (!target_text(target, name_address, name, sizeof(name)) ||
        !(blob->name = target_name(target, name_address, strlen(name), 0)))
        return false;
    blob->kind = kind_of(blob->name);
    blob->identity = identity_of(jvm, blob, header);
    blob->code = address_in(jvm, header, JVM_BLOB_CODE, blob->start);
    blob->end = address_in(jvm, header, JVM_BLOB_SIZE, blob->start);
    /* Either is -1 where it does not apply. */
    uint64_t words = jvm_field(layout, header, JVM_BLOB_FRAME_WORDS);
    uint64_t prologue = jvm_field(layout, header, JVM_BLOB_FRAME_COMPLETE);
    blob->frame_bytes = words < MOST_FRAME_WORDS ? (uint32_t)(words * sizeof(uint64_t)) : 0;
    blob->body = blob->code + (prologue < INT16_MAX ? prologue : 0);
    if (blob->code < blob->start || blob->code >= blob->end)
        return false;
    blob->method = has_method(blob) ? jvm_field(layout, header, JVM_NMETHOD_METHOD) : 0;
    if (blob->kind != BLOB_COMPILED)
        return true;
    blob->stubs = address_in(jvm, header, JVM_NMETHOD_STUBS, blob->start);
    blob->deopt_handlers[0] = address_in(jvm, header, JVM_NMETHOD_DEOPT_HANDLER, blob->start);
    blob->deopt_handlers[1] = address_in(jvm, header, JVM_NMETHOD_DEOPT_MH_HANDLER, blob->start);
    blob->original_pc_slot = (uint32_t)jvm_field(layout, header, JVM_NMETHOD_ORIGINAL_PC);
    return copy_debug_info(jvm, blob, header);
}

static void clear(struct blob *blob)
{
    map_each (entry, &blob->sites)
        free(entry->pointer);
    map_free(&blob->sites);
    vec_free(&blob->pcs);
    vec_free(&blob->scopes);
    vec_free(&blob->metadata);
}

/* The blob that is at `start` now. */
static struct blob *refresh(struct jvm *jvm, uint64_t start)
{
    uint8_t header[JVM_OBJECT_BYTES];
    struct blob *blob = map_get(&jvm->blobs, start);
    struct blob fresh = {.start = start, .checked_ns = jvm->now_ns};
    if (!start || !read_header(jvm, start, header))
        return NULL;
    if (blob && blob->identity == identity_of(jvm, blob, header)) {
        blob->checked_ns = jvm->now_ns;
        return blob;
    }
    if (!read_blob(jvm, &fresh, header)) {
        clear(&fresh);
        return NULL;
    }
    jvm->cached_bytes +=
        sizeof(fresh) + fresh.pcs.count + fresh.scopes.count + fresh.metadata.count;
    if (!blob)
        blob = map_put(&jvm->blobs, start)->pointer = NEW(struct blob);
    clear(blob);
    *blob = fresh;
    return blob;
}

static struct blob *if_covers(struct blob *blob, uint64_t pc)
{
    return blob && pc >= blob->code && pc < blob->end ? blob : NULL;
}

struct blob *jvm_blob(struct jvm *jvm, uint64_t pc)
{
    const struct code_heap *heap = jvm_heap_of(jvm, pc);
    if (!heap)
        return NULL;
    uint64_t segment = pc >> heap->segment_shift;
    const struct map_entry *entry = map_find(&jvm->segments, segment);
    struct blob *known =
        if_covers(entry ? map_get(&jvm->blobs, (uint64_t)entry->number) : NULL, pc);
    if (known &&
        (jvm->now_ns - known->checked_ns < TRUSTED_NS || if_covers(refresh(jvm, known->start), pc)))
        return known;
    struct blob *blob = if_covers(refresh(jvm, find_start(jvm, heap, pc)), pc);
    if (blob) {
        map_put(&jvm->segments, segment)->number = (int64_t)blob->start;
        jvm->cached_bytes += 2 * sizeof(*entry);
        return blob;
    }
    /* Nothing has taken its place, so the stack is from before it was freed, or the exit. */
    return if_covers(known, pc);
}

void jvm_blobs_free(struct jvm *jvm)
{
    map_each (entry, &jvm->blobs) {
        clear(entry->pointer);
        free(entry->pointer);
    }
    map_free(&jvm->blobs);
    map_free(&jvm->segments);
}
