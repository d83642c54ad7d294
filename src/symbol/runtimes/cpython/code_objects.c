#include "symbol/runtimes/cpython/code_objects.h"

#include "base/memory.h"
#include "base/util.h"
#include "symbol/runtimes/chain_reader.h"
#include "symbol/runtimes/cpython/line_table.h"

#define BYTES_DATA 32
#define TYPE_NAME 24
#define LOCALS "<locals>."
#define MOST_TABLE_BYTES (1 << 20)
/* Past either, all is read anew. */
#define MOST_FRAMES 100000
#define MOST_KEPT_BYTES (16 << 20)

struct code {
    const char *name, *file;
    uint32_t first_line;
    size_t table_bytes;
    uint8_t table[];
};

struct string_head {
    uint64_t references, type, length, hash;
    uint32_t interned : 2, width : 3, is_compact : 1, is_ascii : 1;
};

/* By its name, since a program that embeds the interpreter may have its own copy of a type. */
static bool is_type(struct code_objects *objects, uint64_t type, enum python_type wanted)
{
    static const char *const names[PYTHON_TYPES] = {"code", "str", "bytes"};
    struct target *target = &objects->runtime->target;
    char name[8];
    if (!objects->types[wanted] &&
        target_text(target, target_word(target, type + TYPE_NAME), name, sizeof(name)) &&
        strcmp(name, names[wanted]) == 0)
        objects->types[wanted] = type;
    return type && type == objects->types[wanted];
}

static const char *read_string(struct code_objects *objects, uint64_t pointer)
{
    struct target *target = &objects->runtime->target;
    uint64_t address = target_word(target, pointer);
    struct string_head head;
    target_read(target, address, &head, sizeof(head));
    if (!is_type(objects, head.type, TYPE_STRING) || !head.is_compact || !head.width)
        return NULL;
    address += head.is_ascii ? objects->offsets.ascii_bytes : objects->offsets.unicode_bytes;
    return target_name(target, address, (size_t)head.length, head.width);
}

/* "outer.<locals>.inner" becomes "outer.inner". */
static const char *without_locals(const char *name, struct strpool *strings)
{
    for (const char *at = NULL; name && (at = strstr(name, LOCALS));) {
        AUTO_FREE char *shorter =
            memory_printf("%.*s%s", (int)(at - name), name, at + strlen(LOCALS));
        name = strpool_add_text(strings, shorter);
    }
    return name;
}

static struct code *read_line_table(struct code_objects *objects, uint64_t pointer)
{
    struct target *target = &objects->runtime->target;
    uint64_t table = target_word(target, pointer), size = target_word(target, table + PYTHON_SIZE);
    if (!is_type(objects, target_word(target, table + PYTHON_TYPE), TYPE_BYTES) ||
        size > MOST_TABLE_BYTES)
        size = 0;
    struct code *code = memory_zeroed(1, sizeof(*code) + (size_t)size);
    if (target_read(target, table + BYTES_DATA, code->table, (size_t)size))
        code->table_bytes = (size_t)size;
    return code;
}

/* Code that was freed keeps its pointers, but what they point to may now be the program's data. Its
 * count of references is then 0, or the allocator's link. */
static bool is_alive(struct code_objects *objects, const struct chain_frame *frame)
{
    struct string_head head;
    target_read(&objects->runtime->target, frame->code, &head, PYTHON_SIZE);
    return head.references && !(uint16_t)(head.references >> 32) &&
           is_type(objects, head.type, TYPE_CODE) &&
           chain_reader_stamp(objects->runtime, frame->code) == frame->stamp;
}

static struct code *read_code(struct code_objects *objects, const struct chain_frame *frame)
{
    struct runtime *runtime = objects->runtime;
    const struct python_offsets *offsets = &objects->offsets;
    if (!is_alive(objects, frame))
        return NULL;
    struct code *code = read_line_table(objects, frame->code + offsets->line_table);
    code->name =
        without_locals(read_string(objects, frame->code + offsets->name), runtime->target.strings);
    code->file = read_string(objects, frame->code + runtime->chain.names);
    code->first_line =
        (uint32_t)target_number(&runtime->target, frame->code + offsets->first_line, 4);
    if (code->name && code->file && is_alive(objects, frame))
        return code;
    free(code);
    return NULL;
}

/* In 3.9 it counts bytes, in 3.10 instructions, and later it points into the code object. */
static int64_t offset_of(const struct python_offsets *offsets, const struct chain_frame *frame)
{
    return offsets->minor == 10 ? 2 * (int64_t)frame->instruction
                                : (int64_t)frame->instruction - offsets->instructions;
}

const struct frame *code_objects_frame(struct code_objects *objects,
                                       const struct chain_frame *frame)
{
    uint64_t code_key = map_pair(frame->code, frame->stamp);
    uint64_t key = map_pair(code_key, (uint32_t)frame->instruction);
    const struct frame *known = map_get(&objects->frames, key);
    if (known)
        return known;
    if (objects->frames.count > MOST_FRAMES || objects->table_bytes > MOST_KEPT_BYTES)
        code_objects_forget(objects);
    struct code *code = map_get(&objects->codes, code_key);
    if (!code && (code = read_code(objects, frame))) {
        map_put(&objects->codes, code_key)->pointer = code;
        objects->table_bytes += code->table_bytes;
    }
    if (!code)
        return NULL;
    uint32_t line =
        python_line(objects->offsets.minor, (struct cursor){code->table, code->table_bytes},
                    code->first_line, offset_of(&objects->offsets, frame));
    /* Its first line serves as its address, which tells functions of one name apart. */
    known =
        frame_intern(objects->runtime->target.strings,
                     &(struct frame){FRAME_INTERPRETED, code->name, code->file, code->first_line,
                                     .file = code->file, .line = line ? line : code->first_line});
    map_put(&objects->frames, key)->pointer = (void *)known;
    return known;
}

void code_objects_forget(struct code_objects *objects)
{
    map_each (entry, &objects->codes)
        free(entry->pointer);
    map_free(&objects->codes);
    map_free(&objects->frames);
    objects->table_bytes = 0;
}
