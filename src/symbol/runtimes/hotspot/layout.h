/* Where HotSpot keeps what we read, by the tables that it exports for its serviceability agent. */
#pragma once

#include "symbol/runtimes/runtime.h"

/* Every field that we read lies within so many bytes of its object's start. */
#define JVM_OBJECT_BYTES 512

enum jvm_item {
    /* Addresses of variables. */
    JVM_RELEASE,
    JVM_MAJOR_VERSION,
    JVM_CALL_STUB_RETURN,
    JVM_CODE_HEAPS,

    /* Offsets of fields, sizes of types, and constants. */
    JVM_ARRAY_LENGTH,
    JVM_ARRAY_DATA,
    JVM_HEAP_MEMORY,
    JVM_HEAP_SEGMENT_MAP,
    JVM_HEAP_SEGMENT_SHIFT,
    JVM_SPACE_LOW,
    JVM_SPACE_HIGH,
    JVM_BLOCK_USED,
    JVM_SIZEOF_BLOCK,
    JVM_BLOB_NAME,
    JVM_BLOB_SIZE,
    JVM_BLOB_CODE,
    JVM_BLOB_FRAME_WORDS,
    JVM_BLOB_FRAME_COMPLETE,
    JVM_NMETHOD_METHOD,
    JVM_NMETHOD_ID,
    JVM_NMETHOD_DEOPT_HANDLER,
    JVM_NMETHOD_DEOPT_MH_HANDLER,
    JVM_NMETHOD_ORIGINAL_PC,
    JVM_NMETHOD_STUBS,
    JVM_NMETHOD_PCS,
    JVM_NMETHOD_SCOPES,
    JVM_PC_OFFSET,
    JVM_PC_SCOPE,
    JVM_SIZEOF_PC,
    JVM_METHOD_CONST,
    JVM_CONST_POOL,
    JVM_CONST_SIZE_WORDS,
    JVM_CONST_FLAGS,
    JVM_CONST_CODE_SIZE,
    JVM_CONST_NAME,
    JVM_SIZEOF_CONST,
    JVM_HAS_LINES,
    JVM_POOL_HOLDER,
    JVM_POOL_LENGTH,
    JVM_SIZEOF_POOL,
    JVM_CLASS_NAME,
    JVM_SYMBOL_LENGTH,
    JVM_SYMBOL_BODY,

    /* Each version has only some of the rest. */
    JVM_COMMON_ITEMS,
    JVM_POOL_SOURCE = JVM_COMMON_ITEMS,
    JVM_CLASS_SOURCE,
    JVM_NMETHOD_METADATA,
    JVM_NMETHOD_DEPENDENCIES,
    JVM_NMETHOD_IMMUTABLE,
    JVM_NMETHOD_IMMUTABLE_SIZE,
    JVM_BLOB_MUTABLE,
    JVM_BLOB_MUTABLE_SIZE,
    JVM_BLOB_RELOCATION_SIZE,
    JVM_ITEMS
};

struct jvm_layout {
    uint64_t of[JVM_ITEMS];
    uint8_t bytes[JVM_ITEMS]; /* the width of a field; 0 for an item that this version lacks */
    int major;
};

/* Sets the run time's version too. */
enum runtime_state jvm_layout_read(struct jvm_layout *layout, struct runtime *runtime);

/* A field of a copy of an object, which has JVM_OBJECT_BYTES. */
static inline uint64_t jvm_field(const struct jvm_layout *layout, const uint8_t *object,
                                 enum jvm_item field)
{
    return layout->bytes[field]
               ? load_fixed(object + layout->of[field], layout->bytes[field], false)
               : 0;
}

/* A field of an object in the target. */
static inline uint64_t jvm_read_field(const struct jvm_layout *layout, struct target *target,
                                      uint64_t object, enum jvm_item field)
{
    return target_number(target, object + layout->of[field], layout->bytes[field]);
}

/* A number in HotSpot's UNSIGNED5 coding. */
uint32_t jvm_take_number(const struct jvm_layout *layout, struct cursor *cursor);
