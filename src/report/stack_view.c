#include "report/stack_view.h"

#include "analysis/waits/signs.h"
#include "base/memory.h"

static void add_note(struct stack_reader *reader, const struct frame *frame)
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

struct stack_view stack_read(struct stack_reader *reader, const char *stack)
{
    struct stack_view view = {.kernel_frames = stack ? 0 : NO_VALUE};
    stack_parse(stack, &reader->strings, &reader->frames);
    if (!stack)
        return view;
    const char **labels = memory_zeroed(2 * reader->frames.count + 1, sizeof(char *));
    const char **own = labels + reader->frames.count;
    vec_push(&reader->lists, labels);
    view.labels.items = labels;
    view.own.items = own;
    vec_each (frame, &reader->frames) {
        labels[view.labels.count++] = frame_label(frame, &reader->strings);
        view.kernel_frames += frame->kernel;
        if (signs_is_own(frame))
            own[view.own.count++] = frame->symbol;
        add_note(reader, frame);
    }
    view.function = own[0];
    return view;
}

void stack_read_leaf(struct stack_reader *reader, const char *stack)
{
    stack_parse(stack ? strpool_add(&reader->strings, stack, strcspn(stack, "\n")) : NULL,
                &reader->strings, &reader->frames);
    vec_each (frame, &reader->frames)
        add_note(reader, frame);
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
    vec_free(&reader->frames);
    strpool_free(&reader->strings);
}
