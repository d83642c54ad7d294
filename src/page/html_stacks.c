#include "page/html_stacks.h"

#include "analysis/waits/wait_classifier.h"
#include "render/json.h"

struct frame_row {
    const char *name, *origin, *file, *image, *note;
    int64_t line, named, inlined;
};

#define ROW struct frame_row
static const struct column frame_columns[] = {
    COLUMN(name, NULL, COLUMN_TEXT, "its function, or else its address"),
    COLUMN(origin, NULL, COLUMN_TEXT, "own, library, system or kernel"),
    COLUMN(file, NULL, COLUMN_TEXT, "of the source"),
    COLUMN(image, NULL, COLUMN_TEXT, "null if that is the source"),
    COLUMN(note, NULL, COLUMN_TEXT, "why its image lacks names; only its first such frame says"),
    COLUMN(line, NULL, COLUMN_NUMBER, "0 if it is not known"),
    COLUMN(named, NULL, COLUMN_NUMBER, "0 if it has only an address"),
    COLUMN(inlined, NULL, COLUMN_NUMBER, "1 if it is, into the frame after it"),
    {0},
};

struct frames {
    VEC(struct frame_row) rows;
    struct map numbers, flawed_images;
    struct strpool strings;
};

int64_t html_stacks_number(struct html_stacks *stacks, const struct stack *stack)
{
    if (!stack)
        return NO_VALUE;
    size_t number = map_index(&stacks->numbers, html_stack_key(stack), stacks->list.count);
    if (number == stacks->list.count)
        vec_push(&stacks->list, stack);
    return (int64_t)number;
}

static const char *origin_of(const struct frame *frame)
{
    return frame->kind == FRAME_KERNEL ? "kernel"
           : frame->is_system          ? "system"
           : frame_is_own(frame)       ? "own"
                                       : "library";
}

static bool is_first_flaw(struct frames *frames, const struct frame *frame)
{
    return frame->flaw && !map_put(&frames->flawed_images, (uintptr_t)frame->image)->number++;
}

static size_t number_frame(struct frames *frames, const struct frame *frame)
{
    size_t number = map_index(&frames->numbers, (uintptr_t)frame, frames->rows.count);
    if (number < frames->rows.count)
        return number;
    vec_push(&frames->rows,
             (struct frame_row){
                 .name = frame_label(frame, &frames->strings),
                 .note = is_first_flaw(frames, frame) ? frame_note(frame, &frames->strings) : NULL,
                 .origin = origin_of(frame),
                 .file = frame->file,
                 .image = frame_is_source(frame) ? NULL : frame->image,
                 .line = frame->line,
                 .named = frame->symbol != NULL,
                 .inlined = frame->kind == FRAME_INLINED,
             });
    return number;
}

void html_stacks_put(FILE *out, const struct html_stacks *stacks)
{
    struct frames frames = {0};
    fputs(",\"stacks\":[", out);
    vec_each (each, &stacks->list) {
        fputs(each == stacks->list.items ? "[" : ",[", out);
        for (uint32_t depth = 0; depth < (*each)->count; depth++)
            fprintf(out, "%s%zu", depth ? "," : "", number_frame(&frames, (*each)->frames[depth]));
        fputc(']', out);
    }
    fputc(']', out);
    struct table table = TABLE("frames", frame_columns, &frames.rows);
    json_table(out, &table);
    vec_free(&frames.rows);
    map_free(&frames.numbers);
    map_free(&frames.flawed_images);
    strpool_free(&frames.strings);
}

void html_stacks_free(struct html_stacks *stacks)
{
    vec_free(&stacks->list);
    map_free(&stacks->numbers);
}
