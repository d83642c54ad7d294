#include "symbol/runtimes/v8/function.h"

#include <inttypes.h>

#include "base/util.h"

/* A ScopeInfo has these flags in its first word, and its optional parts after its locals. */
#define SCOPE_TYPE 15
#define HAS_CLASS_VARIABLE (1 << 10)
#define HAS_NAME (3 << 12)
#define HAS_INFERRED_NAME (1 << 14)
/* The names of so many locals are in a table of their own. */
#define MANY_LOCALS 75

uint64_t v8_closure_shared(const struct v8_heap *heap, uint64_t closure)
{
    closure = v8_forwarded(heap, closure);
    int type = v8_type(heap, closure);
    if (type < heap->at.first_closure_type || type > heap->at.last_closure_type)
        return 0;
    return v8_typed_field(heap, closure, heap->at.closure_shared, heap->at.shared_type);
}

uint64_t v8_bytecode_in(const struct v8_heap *heap, uint64_t data)
{
    const struct v8_layout *at = &heap->at;
    int type = v8_type(heap, data);
    if (type == at->code_type) {
        data = v8_field(heap, data, at->code_data);
        type = v8_type(heap, data);
    }
    if (type == at->interpreter_data_type)
        return v8_typed_field(heap, data, at->interpreter_data_bytecode, at->bytecode_type);
    return type == at->bytecode_type ? data : 0;
}

uint64_t v8_shared_bytecode(const struct v8_heap *heap, uint64_t shared)
{
    return v8_bytecode_in(heap, v8_field(heap, shared, heap->at.shared_data));
}

static uint64_t scope_word(const struct v8_heap *heap, uint64_t scope, int64_t index)
{
    return v8_field(heap, scope, 8 * (1 + index));
}

/* `name` is left empty if it has none, not even one that the parser inferred. */
static bool read_scope(const struct v8_heap *heap, uint64_t scope, char *name,
                       struct v8_function *out)
{
    int32_t flags = (int32_t)v8_field(heap, scope, heap->at.scope_flags);
    int64_t locals = v8_integer(scope_word(heap, scope, heap->at.scope_local_count_index));
    if (!scope || locals < 0)
        return false;
    int64_t index = heap->at.scope_locals_index + (locals < MANY_LOCALS ? locals : 1) + locals +
                    !!(flags & HAS_CLASS_VARIABLE) +
                    ((flags & SCOPE_TYPE) == heap->at.module_scope);
    *name = 0;
    if (flags & HAS_NAME) {
        if (!v8_name(heap, scope_word(heap, scope, index), name))
            return false;
        index += 2;
    }
    if (flags & HAS_INFERRED_NAME) {
        if (!*name && !v8_name(heap, scope_word(heap, scope, index), name))
            return false;
        index++;
    }
    if (heap->at.scope_positions_index != V8_NONE)
        index = heap->at.scope_positions_index;
    out->start = v8_integer(scope_word(heap, scope, index));
    out->end = v8_integer(scope_word(heap, scope, index + 1));
    return out->start >= 0 && out->end >= out->start;
}

bool v8_function_read(const struct v8_heap *heap, struct v8_scripts *scripts, uint64_t shared,
                      struct v8_function *out)
{
    const struct v8_layout *at = &heap->at;
    char name[TARGET_NAME_BYTES];
    if (v8_type(heap, shared) != at->shared_type)
        return false;
    uint64_t scope = v8_typed_field(heap, shared, at->shared_scope, at->scope_type);
    uint64_t script = v8_field(heap, shared, at->shared_script);
    if (v8_type(heap, script) == at->debug_info_type)
        script = v8_field(heap, script, at->debug_info_script);
    out->script = v8_script(heap, scripts, script);
    if (!out->script || !read_scope(heap, scope, name, out) ||
        v8_typed_field(heap, shared, at->shared_scope, at->scope_type) != scope)
        return false;
    /* Only its line tells one function without a name from the others of its file. */
    if (!*name)
        snprintf(name, sizeof(name), out->start ? "<anonymous:%" PRIu32 ">" : "<module>",
                 v8_script_line(out->script, out->start));
    out->name = strpool_add_text(heap->target->strings, name);
    return true;
}

struct frame v8_function_frame(const struct v8_function *function, enum frame_kind kind,
                               int32_t position)
{
    if (position < function->start || position > function->end)
        position = function->start;
    const char *path = function->script->path;
    return (struct frame){kind, function->name, path, .file = path,
                          .line = v8_script_line(function->script, position)};
}
