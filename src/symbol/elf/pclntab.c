/* The formats are those of _func, inlinedCall and pcvalue() in Go's src/runtime. */
#include "symbol/elf/pclntab.h"

#include "base/memory.h"
#include "base/util.h"

#define INDEX_ENTRY_BYTES 8
#define FLAG_TOP_FRAME 1
#define FLAG_SP_WRITE 2
#define PCDATA_INLINED 2
#define FUNCDATA_TREE 3
#define MOST_INLINED 64
#define MOST_NAME_BYTES 65536

struct inlined_call {
    const char *name;
    uint32_t site; /* from the function's entry, an instruction that has the line of the call */
    uint8_t id;
};

void pclntab_free(struct pclntab *table)
{
    free(table->memory);
    vec_free(&table->trees);
    *table = (struct pclntab){0};
}

static struct cursor from(struct cursor table, uint64_t offset)
{
    if (table.left)
        cursor_take(&table, offset < table.left ? offset : table.left);
    return table;
}

static uint32_t word_at(struct cursor table, uint64_t offset, uint32_t otherwise)
{
    table = from(table, offset);
    return table.left >= 4 ? (uint32_t)cursor_fixed(&table, 4) : otherwise;
}

/* NULL unless a text starts just there. */
static const char *text_at(struct cursor table, uint32_t offset)
{
    struct cursor text = from(table, offset);
    bool is_start = text.left && *text.at && (!offset || !text.at[-1]);
    return is_start && memchr(text.at, 0, (size_t)min64((int64_t)text.left, MOST_NAME_BYTES))
               ? (const char *)text.at
               : NULL;
}

static uint64_t entry_of(const struct pclntab *table, size_t number)
{
    return table->text + word_at(table->index, (uint64_t)number * INDEX_ENTRY_BYTES, 0);
}

bool pclntab_function(const struct pclntab *table, size_t number, struct go_function *function)
{
    struct cursor record =
        from(table->records,
             word_at(table->index, (uint64_t)number * INDEX_ENTRY_BYTES + 4, UINT32_MAX));
    *function = (struct go_function){entry_of(table, number), entry_of(table, number + 1)};
    bool is_its_own = table->text + cursor_fixed(&record, 4) == function->entry;
    function->name = text_at(table->names, (uint32_t)cursor_fixed(&record, 4));
    cursor_take(&record, 8);
    function->frame_sizes = (uint32_t)cursor_fixed(&record, 4);
    function->files = (uint32_t)cursor_fixed(&record, 4);
    function->lines = (uint32_t)cursor_fixed(&record, 4);
    uint64_t run_count = cursor_fixed(&record, 4);
    function->unit = (uint32_t)cursor_fixed(&record, 4);
    cursor_take(&record, table->has_start_line ? 4 : 0);
    function->id = (uint8_t)cursor_fixed(&record, 1);
    uint64_t flags = cursor_fixed(&record, 2);
    struct cursor runs, data;
    uint64_t data_count = cursor_fixed(&record, 1);
    cursor_take_array(&record, run_count, 4, &runs);
    cursor_take_array(&record, data_count, 4, &data);
    function->is_outermost = flags & FLAG_TOP_FRAME;
    function->writes_sp = flags & FLAG_SP_WRITE;
    function->is_wrapper = function->id && function->id == table->wrapper_id;
    function->inlined = word_at(runs, (uint64_t)4 * PCDATA_INLINED, 0);
    function->tree = word_at(data, (uint64_t)4 * FUNCDATA_TREE, PCLNTAB_NO_TREE);
    return is_its_own && function->name && !record.failed;
}

bool pclntab_find(const struct pclntab *table, uint64_t address, struct go_function *function)
{
    size_t after = 0;
    for (size_t end = table->count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (entry_of(table, middle) <= address)
            after = middle + 1;
        else
            end = middle;
    }
    /* The linker lists some of a cgo program's C functions too, without tables. */
    return after && pclntab_function(table, after - 1, function) && address >= function->entry &&
           address < function->end && function->frame_sizes;
}

/* Each run of instructions has the change of the value, and then its length. */
static int32_t value_at(const struct pclntab *table, const struct go_function *function,
                        uint32_t start, uint64_t address)
{
    struct cursor runs = from(table->runs, start);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->entry; start;) {
        uint32_t change = (uint32_t)cursor_varint(&runs);
        uint32_t length = (uint32_t)cursor_varint(&runs);
        if (runs.failed || (!change && end != function->entry) || (!change && !length))
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)length * table->quantum;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t pclntab_frame_size(const struct pclntab *table, const struct go_function *function,
                           uint64_t address)
{
    return value_at(table, function, function->frame_sizes, address);
}

static bool read_call(const struct pclntab *table, const struct go_function *function,
                      struct cursor tree, int32_t number, struct inlined_call *call)
{
    bool is_new = table->has_start_line;
    tree = from(tree, (uint64_t)number * (is_new ? 16 : PCLNTAB_MOST_CALL_BYTES));
    call->id = (uint8_t)(word_at(tree, 0, 0) >> (is_new ? 0 : 16));
    call->name = text_at(table->names, word_at(tree, is_new ? 4 : 12, UINT32_MAX));
    call->site = word_at(tree, is_new ? 8 : 16, UINT32_MAX);
    return call->name && call->site < function->end - function->entry;
}

bool pclntab_is_tree(const struct pclntab *table, const struct go_function *function,
                     struct cursor tree)
{
    struct inlined_call call;
    /* Zeros would pass for a call of the first name. */
    return read_call(table, function, tree, 0, &call) &&
           (call.site || call.name != (const char *)table->names.at);
}

/* As in Go's own tracebacks, a generic function's types are left out. They can take kilobytes. */
static const char *label_of(const char *name, struct strpool *strings)
{
    const char *open = strchr(name, '['), *close = strrchr(name, ']');
    AUTO_FREE char *brief =
        open && close > open ? memory_printf("%.*s[...%s", (int)(open - name), name, close) : NULL;
    return strpool_add_text(strings, brief ? brief : name);
}

static struct frame frame_at(const struct pclntab *table, const struct go_function *function,
                             uint64_t address)
{
    int32_t file = value_at(table, function, function->files, address);
    int32_t line = value_at(table, function, function->lines, address);
    if (file < 0 || line <= 0)
        return (struct frame){0};
    const char *path =
        text_at(table->files,
                word_at(table->units, 4 * ((uint64_t)function->unit + (uint32_t)file), UINT32_MAX));
    return (struct frame){.file = path, .line = path ? (uint32_t)line : 0};
}

void pclntab_describe(const struct pclntab *table, const struct go_function *function,
                      uint64_t address, struct strpool *strings, frame_list *frames)
{
    struct cursor tree = from((struct cursor){table->trees.items, table->trees.count},
                              function->tree - table->trees_offset);
    struct inlined_call call;
    int32_t number = value_at(table, function, function->inlined, address);
    for (int left = MOST_INLINED;
         left && number >= 0 && read_call(table, function, tree, number, &call); left--) {
        struct frame frame = frame_at(table, function, address);
        frame.kind = FRAME_INLINED;
        frame.symbol = label_of(call.name, strings);
        frame.is_system = call.id && call.id == table->wrapper_id;
        vec_push(frames, frame);
        address = function->entry + call.site;
        number = value_at(table, function, function->inlined, address);
    }
    /* Where a call could not be read, the line would be that of its callee. */
    struct frame frame = number < 0 ? frame_at(table, function, address) : (struct frame){0};
    frame.symbol = label_of(function->name, strings);
    frame.address = function->entry;
    frame.is_system = function->is_wrapper;
    vec_push(frames, frame);
}
