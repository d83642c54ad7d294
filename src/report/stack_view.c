#include "report/stack_view.h"

#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"

void stack_note_frame(struct stack_reader *reader, const struct frame *frame)
{
    if (frame->flaw == FLAW_NONE ||
        map_put(&reader->flawed, map_pair((uintptr_t)frame->image, frame->flaw))->number++)
        return;
    const char *note = frame_note(frame, &reader->strings);
    vec_each (known, &reader->notes)
        if (*known == note)
            return;
    if (note)
        vec_push(&reader->notes, note);
}

struct stack_view stack_read(struct stack_reader *reader, const struct stack *stack)
{
    struct stack_view view = {.kernel_frames = stack ? (int64_t)stack->kernel_count : NO_VALUE,
                              .stack = stack};
    if (!stack)
        return view;
    const char **labels = memory_zeroed(2 * (size_t)stack->count + 1, sizeof(char *));
    const char **own = labels + stack->count;
    vec_push(&reader->lists, labels);
    view.labels.items = labels;
    view.own.items = own;
    stack_each (frame, stack) {
        labels[view.labels.count++] = frame_label(frame, &reader->strings);
        if (frame_is_own(frame))
            own[view.own.count++] = frame->symbol;
        stack_note_frame(reader, frame);
    }
    const struct frame *function = own[0] ? stack_own_frame(stack) : stack_first_source(stack);
    view.function = function ? function->symbol : NULL;
    return view;
}

struct table stack_notes(const struct stack_reader *reader)
{
    static const struct column columns[] = {
        {.key = "note", .type = COLUMN_TEXT, .help = "why some frames have no name"}, {0}};
    return TABLE("notes", columns, &reader->notes);
}

void stack_reader_free(struct stack_reader *reader)
{
    vec_each (list, &reader->lists)
        free((void *)*list);
    vec_free(&reader->lists);
    vec_free(&reader->notes);
    map_free(&reader->flawed);
    strpool_free(&reader->strings);
}
