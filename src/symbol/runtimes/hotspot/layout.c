#include "symbol/runtimes/hotspot/layout.h"

#include "base/util.h"
#include "base/words.h"

#define NAME_BYTES 96
#define MOST_ENTRY_BYTES 128
#define MOST_ENTRIES 4096

/* A field is "Type::field". Where versions differ, an item has several rows. */
static const struct {
    enum jvm_item item;
    const char *name;
} names[] = {
    {JVM_RELEASE, "Abstract_VM_Version::_s_vm_release"},
    {JVM_MAJOR_VERSION, "Abstract_VM_Version::_vm_major_version"},
    {JVM_CALL_STUB_RETURN, "StubRoutines::_call_stub_return_address"},
    {JVM_CODE_HEAPS, "CodeCache::_heaps"},
    {JVM_ARRAY_LENGTH, "GrowableArrayBase::_len"},
    {JVM_ARRAY_LENGTH, "GenericGrowableArray::_len"},
    {JVM_ARRAY_DATA, "GrowableArray<int>::_data"},
    {JVM_HEAP_MEMORY, "CodeHeap::_memory"},
    {JVM_HEAP_SEGMENT_MAP, "CodeHeap::_segmap"},
    {JVM_HEAP_SEGMENT_SHIFT, "CodeHeap::_log2_segment_size"},
    {JVM_SPACE_LOW, "VirtualSpace::_low_boundary"},
    {JVM_SPACE_HIGH, "VirtualSpace::_high_boundary"},
    {JVM_BLOCK_USED, "HeapBlock::Header::_used"},
    {JVM_SIZEOF_BLOCK, "HeapBlock"},
    {JVM_BLOB_NAME, "CodeBlob::_name"},
    {JVM_BLOB_SIZE, "CodeBlob::_size"},
    {JVM_BLOB_CODE, "CodeBlob::_code_begin"},
    {JVM_BLOB_CODE, "CodeBlob::_code_offset"},
    {JVM_BLOB_FRAME_WORDS, "CodeBlob::_frame_size"},
    {JVM_BLOB_FRAME_COMPLETE, "CodeBlob::_frame_complete_offset"},
    {JVM_BLOB_MUTABLE, "CodeBlob::_mutable_data"},
    {JVM_BLOB_MUTABLE_SIZE, "CodeBlob::_mutable_data_size"},
    {JVM_BLOB_RELOCATION_SIZE, "CodeBlob::_relocation_size"},
    {JVM_NMETHOD_METHOD, "CompiledMethod::_method"},
    {JVM_NMETHOD_METHOD, "nmethod::_method"},
    {JVM_NMETHOD_ID, "nmethod::_compile_id"},
    {JVM_NMETHOD_DEOPT_HANDLER, "CompiledMethod::_deopt_handler_begin"},
    {JVM_NMETHOD_DEOPT_HANDLER, "nmethod::_deopt_handler_offset"},
    {JVM_NMETHOD_DEOPT_MH_HANDLER, "CompiledMethod::_deopt_mh_handler_begin"},
    {JVM_NMETHOD_DEOPT_MH_HANDLER, "nmethod::_deopt_mh_handler_offset"},
    {JVM_NMETHOD_ORIGINAL_PC, "nmethod::_orig_pc_offset"},
    {JVM_NMETHOD_STUBS, "nmethod::_stub_offset"},
    {JVM_NMETHOD_PCS, "nmethod::_scopes_pcs_offset"},
    {JVM_NMETHOD_SCOPES, "CompiledMethod::_scopes_data_begin"},
    {JVM_NMETHOD_SCOPES, "nmethod::_scopes_data_offset"},
    {JVM_NMETHOD_METADATA, "nmethod::_metadata_offset"},
    {JVM_NMETHOD_DEPENDENCIES, "nmethod::_dependencies_offset"},
    {JVM_NMETHOD_IMMUTABLE, "nmethod::_immutable_data"},
    {JVM_NMETHOD_IMMUTABLE_SIZE, "nmethod::_immutable_data_size"},
    {JVM_PC_OFFSET, "PcDesc::_pc_offset"},
    {JVM_PC_SCOPE, "PcDesc::_scope_decode_offset"},
    {JVM_SIZEOF_PC, "PcDesc"},
    {JVM_METHOD_CONST, "Method::_constMethod"},
    {JVM_CONST_POOL, "ConstMethod::_constants"},
    {JVM_CONST_SIZE_WORDS, "ConstMethod::_constMethod_size"},
    {JVM_CONST_FLAGS, "ConstMethod::_flags"},
    {JVM_CONST_FLAGS, "ConstMethod::_flags._flags"},
    {JVM_CONST_CODE_SIZE, "ConstMethod::_code_size"},
    {JVM_CONST_NAME, "ConstMethod::_name_index"},
    {JVM_SIZEOF_CONST, "ConstMethod"},
    {JVM_HAS_LINES, "ConstMethod::_has_linenumber_table"},
    {JVM_HAS_LINES, "ConstMethodFlags::_misc_has_linenumber_table"},
    {JVM_POOL_HOLDER, "ConstantPool::_pool_holder"},
    {JVM_POOL_LENGTH, "ConstantPool::_length"},
    {JVM_POOL_SOURCE, "ConstantPool::_source_file_name_index"},
    {JVM_SIZEOF_POOL, "ConstantPool"},
    {JVM_CLASS_NAME, "Klass::_name"},
    {JVM_CLASS_SOURCE, "InstanceKlass::_source_file_name_index"},
    {JVM_SYMBOL_LENGTH, "Symbol::_length"},
    {JVM_SYMBOL_BODY, "Symbol::_body"},
};

enum column { NAME, VALUE, FIELD_NAME, FIELD_TYPE, ADDRESS, COLUMNS };

/* A table is the variable gHotSpotVM<kind>s. Others give its stride, and its columns' offsets. */
static const struct table {
    const char *kind, *columns[COLUMNS];
    unsigned value_bytes;
} tables[] = {
    {"Struct", {"TypeName", "Offset", "FieldName", "TypeString", "Address"}, 8},
    {"Type", {"TypeName", "Size"}, 8},
    {"IntConstant", {"Name", "Value"}, 4},
};

static uint64_t exported(struct target *target, const char *kind, const char *infix,
                         const char *column, const char *suffix)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof(name), "gHotSpotVM%s%s%s%s", kind, infix, column, suffix);
    return target_word(target, target_symbol(target, name));
}

static uint8_t width_of(struct target *target, uint64_t type_name)
{
    char type[NAME_BYTES];
    target_text(target, type_name, type, sizeof(type));
    if (strchr(type, '*'))
        return 8;
    return words_have("bool", type, WORD_AT_START)               ? 1
           : words_have("u2 short int16_t", type, WORD_ANYWHERE) ? 2
           : words_have("int u4", type, WORD_AT_START)           ? 4
                                                                 : 8;
}

static void take_entry(struct jvm_layout *layout, struct target *target, const uint64_t *cells)
{
    char name[2 * NAME_BYTES + 2];
    target_text(target, cells[NAME], name, NAME_BYTES);
    if (cells[FIELD_NAME])
        target_text(target, cells[FIELD_NAME], stpcpy(name + strlen(name), "::"), NAME_BYTES);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        enum jvm_item item = names[i].item;
        uint64_t value = item <= JVM_CODE_HEAPS ? cells[ADDRESS] : cells[VALUE];
        if (strcmp(names[i].name, name) != 0 ||
            (item > JVM_CODE_HEAPS && value > JVM_OBJECT_BYTES - sizeof(uint64_t)))
            continue;
        layout->of[item] = value;
        layout->bytes[item] = width_of(target, cells[FIELD_TYPE]);
    }
}

static void read_table(struct jvm_layout *layout, struct target *target, const struct table *table)
{
    uint64_t at = exported(target, table->kind, "s", "", ""), offsets[COLUMNS] = {0};
    uint64_t stride = exported(target, table->kind, "Entry", "Array", "Stride");
    for (size_t i = 0; i < COLUMNS && table->columns[i]; i++)
        offsets[i] =
            exported(target, table->kind, "Entry", table->columns[i], "Offset") % MOST_ENTRY_BYTES;
    for (size_t row = 0; row < MOST_ENTRIES && stride <= MOST_ENTRY_BYTES; row++, at += stride) {
        uint8_t entry[MOST_ENTRY_BYTES + sizeof(uint64_t)] = {0};
        uint64_t cells[COLUMNS] = {0};
        target_read(target, at, entry, (size_t)stride);
        for (size_t i = 0; i < COLUMNS && table->columns[i]; i++)
            cells[i] = load_fixed(entry + offsets[i], i == VALUE ? table->value_bytes : 8, false);
        if (!cells[NAME])
            return;
        take_entry(layout, target, cells);
    }
}

/* The tables do not tell what an offset is from, nor how numbers are coded, so the version must be
 * known too. An nmethod's parts moved in each of 23, 24 and 25. */
static bool is_known(const struct jvm_layout *layout)
{
    const uint8_t *has = layout->bytes;
    if (memchr(has, 0, JVM_COMMON_ITEMS) || !(has[JVM_POOL_SOURCE] || has[JVM_CLASS_SOURCE]) ||
        !layout->of[JVM_SIZEOF_PC])
        return false;
    if (layout->major == 25)
        return !memchr(has + JVM_NMETHOD_IMMUTABLE, 0, JVM_ITEMS - JVM_NMETHOD_IMMUTABLE);
    return layout->major >= 11 && layout->major <= 22 && has[JVM_NMETHOD_METADATA] &&
           has[JVM_NMETHOD_DEPENDENCIES];
}

enum runtime_state jvm_layout_read(struct jvm_layout *layout, struct runtime *runtime)
{
    /* The tables may be half filled in until the JVM has generated its first code. */
    struct target *target = &runtime->target;
    if (!layout->of[JVM_CALL_STUB_RETURN])
        read_table(layout, target, &tables[0]);
    if (!target_word(target, layout->of[JVM_CALL_STUB_RETURN]))
        return RUNTIME_STARTING;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        read_table(layout, target, &tables[i]);

    char release[NAME_BYTES];
    if (!target_text(target, target_word(target, layout->of[JVM_RELEASE]), release,
                     sizeof(release)))
        return RUNTIME_STARTING; /* it has exited meanwhile */
    snprintf(runtime->version, sizeof(runtime->version), "%.*s",
             (int)strspn(release, "0123456789."), release);
    layout->major = (int)target_number(target, layout->of[JVM_MAJOR_VERSION], sizeof(int32_t));
    return is_known(layout) ? RUNTIME_READ : RUNTIME_UNKNOWN;
}

uint32_t jvm_take_number(const struct jvm_layout *layout, struct cursor *cursor)
{
    /* From 20 on, no byte is zero. A byte below 192 is the last. */
    uint32_t excluded = layout->major >= 20, number = 0, byte = UINT8_MAX;
    for (unsigned i = 0; i < 5 && byte >= 192; i++) {
        byte = (uint32_t)cursor_fixed(cursor, 1);
        cursor->failed |= byte < excluded;
        number += (byte - excluded) << 6 * i;
    }
    return number;
}
