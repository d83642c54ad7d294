#include "symbol/runtimes/hotspot/sites.h"

#include "base/memory.h"
#include "base/util.h"
#include "symbol/runtimes/hotspot/methods.h"

/* Method handles are inlined far deeper than the usual 15 levels. */
#define MOST_INLINED 128
#define MOST_JUMPS 8

static int32_t pc_field(const struct jvm *jvm, const struct blob *blob, size_t index,
                        enum jvm_item field)
{
    struct cursor cursor = {blob->pcs.items, blob->pcs.count};
    cursor_take(&cursor, index * jvm->layout.of[JVM_SIZEOF_PC] + jvm->layout.of[field]);
    return (int32_t)cursor_fixed(&cursor, sizeof(int32_t));
}

struct pc_desc {
    uint64_t pc;
    uint32_t scope; /* 0 for none */
};

/* The first at or after `pc`. It describes the code up to it. */
static struct pc_desc desc_from(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
    int64_t offset = (int64_t)(pc - blob->code);
    size_t count = blob->pcs.count / (size_t)jvm->layout.of[JVM_SIZEOF_PC];
    size_t at = FIRST_WHERE(i, 0, count, pc_field(jvm, blob, i, JVM_PC_OFFSET) >= offset);
    uint32_t scope = at < count ? (uint32_t)pc_field(jvm, blob, at, JVM_PC_SCOPE) : 0;
    return (struct pc_desc){
        scope ? blob->code + (uint32_t)pc_field(jvm, blob, at, JVM_PC_OFFSET) : blob->end, scope};
}

/* By default only calls and safepoints have a PcDesc, and the next in memory may be of unrelated
 * code that lies after a loop. So this takes the next that control reaches. */
static struct pc_desc desc_ahead(struct jvm *jvm, const struct abi *abi, const struct blob *blob,
                                 uint64_t pc)
{
    struct pc_desc nearest = desc_from(jvm, blob, pc + 1), desc = nearest;
    for (int jumps = 0; jumps < MOST_JUMPS; jumps++) {
        pc = jvm_next_jump(&jvm->runtime.target, abi, pc, desc.pc);
        if (!pc)
            return desc;
        if (pc < blob->body || pc >= blob->stubs)
            break;
        desc = desc_from(jvm, blob, pc);
    }
    return nearest;
}

/* A scope has the offset of its caller's, the number of its method, and its bytecode's index plus
 * one. */
static const struct stack *decode_scopes(struct jvm *jvm, const struct blob *blob, uint32_t scope)
{
    const struct frame *frames[MOST_INLINED];
    size_t count = 0;
    uint64_t address = 0;
    while (scope && count < MOST_INLINED) {
        struct cursor scopes = {blob->scopes.items, blob->scopes.count};
        struct cursor metadata = {blob->metadata.items, blob->metadata.count};
        cursor_take(&scopes, scope);
        scope = jvm_take_number(&jvm->layout, &scopes);
        cursor_take(&metadata, (uint64_t)(jvm_take_number(&jvm->layout, &scopes) - 1) * 8);
        address = cursor_fixed(&metadata, sizeof(uint64_t));
        uint32_t bci = jvm_take_number(&jvm->layout, &scopes);
        const struct java_method *method = jvm_method(jvm, address);
        if (scopes.failed || metadata.failed || !method)
            return NULL;
        /* The entry of a synchronized method is at -1, and Graal has a few more below that. */
        bci = bci && bci <= method->code_size ? bci - 1 : 0;
        struct frame frame = jvm_method_frame(jvm, method, scope ? FRAME_INLINED : FRAME_JIT, bci);
        frames[count++] = frame_intern(jvm->runtime.target.strings, &frame);
    }
    return scope || address != blob->method
               ? NULL
               : stack_join(jvm->runtime.target.strings, frames, count);
}

static const struct stack *name_blob(struct jvm *jvm, const struct blob *blob, bool is_entry)
{
    struct frame frame = {FRAME_JIT, blob->name, JVM_STUB_IMAGE, .is_system = true};
    if (blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER) {
        const struct java_method *method = jvm_method(jvm, blob->method);
        if (!method)
            return NULL;
        frame = jvm_method_frame(jvm, method, FRAME_JIT, 0);
        frame.line = is_entry ? frame.line : 0;
    }
    return stack_intern(jvm->runtime.target.strings, &frame, 1);
}

static struct code_site describe(struct jvm *jvm, const struct abi *abi, const struct blob *blob,
                                 uint64_t pc, bool interrupted)
{
    struct target *target = &jvm->runtime.target;
    struct code_site site = {.shape = interrupted ? jvm_frame_shape(target, abi, blob, pc)
                                                  : jvm_whole_frame(blob)};
    struct pc_desc desc = {0};
    if (blob->kind == BLOB_COMPILED && pc >= blob->body && site.shape.bytes == blob->frame_bytes)
        desc = interrupted ? desc_ahead(jvm, abi, blob, pc) : desc_from(jvm, blob, pc);
    bool is_exact = desc.scope && desc.pc == pc;
    site.frames =
        desc.scope ? decode_scopes(jvm, blob, desc.scope) : name_blob(jvm, blob, pc < blob->body);
    /* A call of a stub or of the JVM's own leaf functions has no PcDesc. */
    site.can_be_returned_to = !interrupted && (is_exact || jvm_follows_call(target, abi, pc));
    return site;
}

struct code_site jvm_site(struct jvm *jvm, const struct abi *abi, struct blob *blob, uint64_t pc,
                          bool interrupted)
{
    struct code_site *kept = map_get(&blob->sites, pc << 1 | interrupted);
    if (kept)
        return *kept;
    struct code_site site = describe(jvm, abi, blob, pc, interrupted);
    if (site.frames && jvm->runtime.target.reads_left > 0) {
        kept = map_put(&blob->sites, pc << 1 | interrupted)->pointer = NEW(struct code_site);
        *kept = site;
        jvm->cached_bytes += sizeof(site) + 2 * sizeof(struct map_entry);
    }
    return site;
}
