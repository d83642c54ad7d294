#include "export/printable.h"

#include "base/memory.h"
#include "base/util.h"
#include "render/escape.h"

/* \xNN for a byte is the most that a name can grow. */
#define MOST_GROWTH 4

const char *printable(struct printables *printables, const char *name)
{
    if (!name)
        return NULL;
    struct map_entry *entry = map_put(&printables->by_name, (uintptr_t)name);
    if (!entry->pointer) {
        size_t size = MOST_GROWTH * strlen(name) + 1;
        AUTO_FREE char *text = memory_zeroed(size, 1);
        FILE *out = fmemopen(text, size, "w");
        if (!out)
            abort(); /* out of memory */
        escape_terminal_text(out, name);
        fclose(out);
        entry->pointer = (void *)strpool_add_text(&printables->strings, text);
    }
    return entry->pointer;
}

void printables_free(struct printables *printables)
{
    map_free(&printables->by_name);
    strpool_free(&printables->strings);
}
