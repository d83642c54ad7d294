#include "symbol/runtimes/hotspot/methods.h"

#include "base/memory.h"
#include "base/util.h"

/* Its class may have been unloaded since, and the memory used for another. */
#define TRUSTED_NS (100 * MS)
/* 65,535 bytecodes, each with a line of its own in the longest coding. */
#define MOST_LINE_BYTES (1 << 19)
#define LONG_LINE_ENTRY 0xff

static const char *read_symbol(struct jvm *jvm, uint64_t symbol)
{
    return target_name(&jvm->runtime.target, symbol + jvm->layout.of[JVM_SYMBOL_BODY],
                       (size_t)jvm_read(jvm, symbol, JVM_SYMBOL_LENGTH), 0);
}

static const char *pool_symbol(struct jvm *jvm, uint64_t pool, const uint8_t *header,
                               uint64_t index)
{
    if (!index || index >= jvm_field(&jvm->layout, header, JVM_POOL_LENGTH))
        return NULL;
    uint64_t slot = pool + jvm->layout.of[JVM_SIZEOF_POOL] + index * sizeof(uint64_t);
    return read_symbol(jvm, target_word(&jvm->runtime.target, slot));
}

/* A hidden class's name ends with its address, and a lambda's with a serial number before that.
 * Without them, a function has the same name in every run. */
static int stable_length(const char *class, bool *is_glue)
{
    const char *lambda = strstr(class, "$$Lambda"), *address = strstr(class, "+0x");
    *is_glue = lambda || after_prefix(class, "java/lang/invoke/LambdaForm$");
    if (lambda)
        return (int)(lambda + strlen("$$Lambda") - class);
    const char *last = strrchr(class, '/');
    if (!address && last && last[1] >= '0' && last[1] <= '9')
        address = last;
    return (int)(address ? (size_t)(address - class) : strlen(class));
}

static void set_names(struct java_method *method, const char *class, const char *name,
                      const char *source, struct strpool *strings)
{
    char text[2 * TARGET_NAME_BYTES + 8];
    bool is_glue;
    int length = stable_length(class, &is_glue), package = 0;
    snprintf(text, sizeof(text), "%.*s.%s", length, class, name);
    for (int i = 0; i < length; i++) {
        if (text[i] == '/') {
            text[i] = '.';
            package = i + 1;
        }
    }
    method->name = strpool_add_text(strings, text);
    snprintf(text, sizeof(text), "%.*s%s", source ? package : length, class,
             source ? source : ".class");
    method->file = is_glue ? NULL : strpool_add_text(strings, text);
}

/* Fills in all but the lines, and says how many bytes those may have. */
static bool read_method(struct jvm *jvm, uint64_t address, struct java_method *method,
                        size_t *line_bytes)
{
    const struct jvm_layout *layout = &jvm->layout;
    struct target *target = &jvm->runtime.target;
    uint8_t constant[JVM_OBJECT_BYTES] = {0}, header[JVM_OBJECT_BYTES] = {0};
    uint64_t start = address % sizeof(uint64_t) ? 0 : jvm_read(jvm, address, JVM_METHOD_CONST);
    if (!target_read(target, start, constant, (size_t)layout->of[JVM_SIZEOF_CONST]))
        return false;
    uint64_t pool = jvm_field(layout, constant, JVM_CONST_POOL);
    if (!target_read(target, pool, header, (size_t)layout->of[JVM_SIZEOF_POOL]))
        return false;

    uint64_t holder = jvm_field(layout, header, JVM_POOL_HOLDER);
    const char *name = pool_symbol(jvm, pool, header, jvm_field(layout, constant, JVM_CONST_NAME));
    const char *class = name ? read_symbol(jvm, jvm_read(jvm, holder, JVM_CLASS_NAME)) : NULL;
    method->code = start + layout->of[JVM_SIZEOF_CONST];
    method->code_size = (uint16_t)jvm_field(layout, constant, JVM_CONST_CODE_SIZE);
    uint64_t end = start + jvm_field(layout, constant, JVM_CONST_SIZE_WORDS) * sizeof(uint64_t);
    if (!class || end < method->code + method->code_size)
        return false;
    uint64_t source = layout->bytes[JVM_POOL_SOURCE] ? jvm_field(layout, header, JVM_POOL_SOURCE)
                                                     : jvm_read(jvm, holder, JVM_CLASS_SOURCE);
    set_names(method, class, name, pool_symbol(jvm, pool, header, source), target->strings);
    uint64_t rest = end - method->code - method->code_size;
    if (jvm_field(layout, constant, JVM_CONST_FLAGS) & layout->of[JVM_HAS_LINES])
        *line_bytes = rest < MOST_LINE_BYTES ? (size_t)rest : MOST_LINE_BYTES;
    return true;
}

static void clear(struct java_method *method)
{
    vec_free(&method->lines);
    map_free(&method->frames);
}

/* What cannot be read again is kept: the stack is from before it was unloaded, or the exit. */
static struct java_method *refresh(struct jvm *jvm, uint64_t address, struct java_method *method)
{
    struct java_method fresh = {.read_ns = jvm->now_ns};
    size_t line_bytes = 0;
    if (method)
        method->read_ns = jvm->now_ns;
    if (!read_method(jvm, address, &fresh, &line_bytes) ||
        (method && method->name == fresh.name && method->code == fresh.code &&
         method->code_size == fresh.code_size))
        return method;
    vec_reserve(&fresh.lines, line_bytes);
    if (line_bytes && target_read(&jvm->runtime.target, fresh.code + fresh.code_size,
                                  fresh.lines.items, line_bytes))
        fresh.lines.count = line_bytes;
    jvm->cached_bytes += sizeof(fresh) + line_bytes;
    if (!method)
        method = map_put(&jvm->methods, address)->pointer = NEW(struct java_method);
    clear(method);
    *method = fresh;
    return method;
}

struct java_method *jvm_method(struct jvm *jvm, uint64_t address)
{
    struct java_method *method = map_get(&jvm->methods, address);
    return method && jvm->now_ns - method->read_ns < TRUSTED_NS ? method
                                                                : refresh(jvm, address, method);
}

struct java_method *jvm_method_at(struct jvm *jvm, uint64_t address, uint64_t bcp)
{
    struct java_method *method = jvm_method(jvm, address);
    return method && (!method->code_size || bcp - method->code < method->code_size) ? method : NULL;
}

static uint32_t take_signed(const struct jvm_layout *layout, struct cursor *cursor)
{
    uint32_t number = jvm_take_number(layout, cursor);
    return number >> 1 ^ -(number & 1);
}

/* Each entry has the steps to the next start of a line, which need not be in order. */
static uint32_t line_of(const struct jvm *jvm, const struct java_method *method, uint32_t wanted)
{
    struct cursor table = {method->lines.items, method->lines.count};
    uint32_t bci = 0, line = 0, best_bci = 0, best_line = 0;
    for (uint32_t entry; (entry = (uint32_t)cursor_fixed(&table, 1));) {
        bci += entry == LONG_LINE_ENTRY ? take_signed(&jvm->layout, &table) : entry >> 3;
        line += entry == LONG_LINE_ENTRY ? take_signed(&jvm->layout, &table) : entry & 7;
        if (table.failed || line > UINT16_MAX)
            return 0;
        if (bci == wanted)
            return line;
        if (bci < wanted && bci >= best_bci) {
            best_bci = bci;
            best_line = line;
        }
    }
    return best_line;
}

struct frame jvm_method_frame(const struct jvm *jvm, const struct java_method *method,
                              enum frame_kind kind, uint32_t bci)
{
    if (!method->file)
        return (struct frame){kind, method->name, JVM_STUB_IMAGE, .is_system = true};
    return (struct frame){kind, method->name, method->file, .file = method->file,
                          .line = line_of(jvm, method, bci)};
}

const struct stack *jvm_interpreted_frame(struct jvm *jvm, struct java_method *method, uint64_t bcp)
{
    uint32_t bci = method->code_size ? (uint32_t)(bcp - method->code) : 0;
    struct map_entry *entry = map_put(&method->frames, bci);
    if (!entry->pointer) {
        struct frame frame = jvm_method_frame(jvm, method, FRAME_INTERPRETED, bci);
        entry->pointer = (void *)stack_intern(jvm->runtime.target.strings, &frame, 1);
        jvm->cached_bytes += 2 * sizeof(*entry);
    }
    return entry->pointer;
}

void jvm_methods_free(struct jvm *jvm)
{
    map_each (entry, &jvm->methods) {
        clear(entry->pointer);
        free(entry->pointer);
    }
    map_free(&jvm->methods);
}
