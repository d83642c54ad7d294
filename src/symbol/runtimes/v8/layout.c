#include "symbol/runtimes/v8/layout.h"

#include "base/util.h"

#define PREFIX "v8dbg_"
#define VERSION(part) "_ZN2v88internal7Version6" part "_E"
#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

#define OPERAND_COUNTS \
    "_ZZN2v88internal29TranslationOpcodeOperandCountENS0_17TranslationOpcodeEE6counts"

#define PUBLISHED INT16_MIN
#define ALL_PUBLISHED PUBLISHED, PUBLISHED, PUBLISHED
#define NONE V8_NONE

/* A line of Node.js keeps one minor version of V8 all its life. */
static const struct {
    unsigned major, minor, node;
} versions[] = {{11, 3, 20}, {12, 4, 22}, {13, 6, 24}};

static const struct {
    const char *symbol;
    uint16_t offset;
    int16_t values[COUNT_OF(versions)];
} constants[] = {
#define ROW(field, symbol, ...) {symbol, offsetof(struct v8_layout, field), {__VA_ARGS__}},
    EACH_V8_CONSTANT(ROW)};

bool v8_is_in(const struct image *image)
{
    return image_symbol(image, PREFIX "off_fp_function");
}

/* The rest of a name tells the field's C++ type, which versions spell differently. */
static bool read_constants(struct target *target, size_t version, struct v8_layout *layout)
{
    VEC(const struct symbol *) published = {0};
    vec_each (symbol, &target->image->variables.symbols)
        if (after_prefix(symbol->name, PREFIX))
            vec_push(&published, symbol);
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < COUNT_OF(constants); i++) {
        int16_t value = constants[i].values[version];
        const struct symbol *found = NULL;
        vec_each (each, &published)
            if (value == PUBLISHED &&
                after_prefix((*each)->name + strlen(PREFIX), constants[i].symbol) &&
                (!found || strlen((*each)->name) < strlen(found->name)))
                found = *each;
        is_whole = value != PUBLISHED || (found && target_read(target, found->start + target->bias,
                                                               &value, sizeof(value)));
        memcpy((char *)layout + constants[i].offset, &value, sizeof(value));
    }
    vec_free(&published);
    return is_whole;
}

/* Without them, baseline code has only the first lines of its functions. */
static void read_bytecode_sizes(struct target *target, struct v8_layout *layout)
{
    const struct symbol *table = image_symbol(target->image, BYTECODE_SIZES);
    size_t count = table ? table->size / V8_OPERAND_SCALES : 0;
    for (size_t i = 0; count && count <= sizeof(*layout->bytecode_sizes) && i < V8_OPERAND_SCALES;
         i++)
        target_read(target, table->start + target->bias + i * count, layout->bytecode_sizes[i],
                    count);
}

/* Without them, Maglev's code does not show what is inlined in it. */
static void read_operand_counts(struct target *target, struct v8_layout *layout)
{
    const struct symbol *table = image_symbol(target->image, OPERAND_COUNTS);
    if (table && table->size <= sizeof(layout->operands) &&
        target_read(target, table->start + target->bias, layout->operands, table->size))
        layout->opcodes = (uint8_t)(table->size / sizeof(*layout->operands));
}

enum runtime_state v8_layout_read(struct runtime *runtime, struct v8_layout *layout)
{
    struct target *target = &runtime->target;
    uint64_t address = target_symbol(target, VERSION("major"));
    unsigned major = (unsigned)target_number(target, address, sizeof(int32_t));
    if (!major)
        return address ? RUNTIME_STARTING : RUNTIME_UNKNOWN;
    unsigned minor =
        (unsigned)target_number(target, target_symbol(target, VERSION("minor")), sizeof(int32_t));
    size_t version = 0;
    while (version < COUNT_OF(versions) &&
           (versions[version].major != major || versions[version].minor != minor))
        version++;
    if (version == COUNT_OF(versions)) {
        snprintf(runtime->version, sizeof(runtime->version), "with V8 %u.%u", major, minor);
        return RUNTIME_UNKNOWN;
    }
    snprintf(runtime->version, sizeof(runtime->version), "%u", versions[version].node);
    /* A build that compresses its pointers lays everything out differently. */
    if (!read_constants(target, version, layout) || layout->tagged_size != sizeof(uint64_t))
        return RUNTIME_UNKNOWN;
    read_bytecode_sizes(target, layout);
    read_operand_counts(target, layout);
    return RUNTIME_READ;
}
