#include "render/folded.h"

#include <inttypes.h>

#include "render/escape.h"
#include "report/profile/wall.h"

/* A semicolon in a name would start another frame. */
static void put_name(FILE *out, const char *before, const char *name)
{
    fputs(before, out);
    for (;; name++) {
        size_t length = strcspn(name, ";");
        escape_terminal(out, name, length);
        name += length;
        if (!*name)
            return;
        fputs("\\x3b", out);
    }
}

void folded_put(FILE *out, const struct folded *line)
{
    const struct words *labels = &line->view->labels;
    put_name(out, "", line->comm ? line->comm : "thread");
    for (size_t i = labels->count; i > 0; i--)
        put_name(out, line->delimited && (int64_t)i == line->view->kernel_frames ? ";-;" : ";",
                 labels->items[i - 1]);
    fputs(labels->items ? "" : ";" NO_STACK, out);
    if (line->state)
        fprintf(out, ";[%s]", line->state);
    fprintf(out, " %" PRId64 "\n", line->value);
}

void folded_write(FILE *out, const struct table *stacks, enum time_kind kind)
{
    VEC(struct wall_stack) lines = {0};
    struct map numbers = {0};
    for (size_t i = 0; i < stacks->count; i++) {
        const struct wall_stack *row = table_row(stacks, i);
        if (!time_kind_has(kind, row->term))
            continue;
        uint64_t key =
            map_pair(map_pair((uintptr_t)row->comm, stack_names_key(row->stack)), row->term);
        size_t index = map_index(&numbers, key, lines.count);
        if (index == lines.count)
            vec_push(&lines, *row);
        else
            vec_at(&lines, index)->time_ns += row->time_ns;
    }
    vec_each (line, &lines)
        folded_put(out, &(struct folded){line->comm, &line->view,
                                         kind == TIME_CPU ? NULL : line->state, line->time_ns});
    vec_free(&lines);
    map_free(&numbers);
}
