#include "analysis/profile/function.h"

struct function function_of(const struct frame *frame, struct strpool *strings)
{
    if (!frame || (!frame->symbol && !frame->image))
        return (struct function){strpool_add_text(strings, "[unknown]"), .address = NO_VALUE};
    bool is_nameless =
        !frame->symbol && (frame->kind == FRAME_KERNEL || frame->flaw == FLAW_MISSING ||
                           frame->flaw == FLAW_CHANGED || frame->flaw == FLAW_UNREAD ||
                           frame->flaw == FLAW_UNPRINTED || frame->image[0] == '[');
    return (struct function){
        is_nameless ? strpool_add_text(strings, NO_SYMBOLS) : frame_label(frame, strings),
        frame->image ? basename(frame->image) : NULL,
        frame->image,
        frame->symbol && frame->address ? (int64_t)(frame->address & INT64_MAX) : NO_VALUE,
        frame->flaw,
        frame->kind == FRAME_KERNEL};
}

static uint64_t name_key(const struct frame *frame)
{
    return map_pair((uintptr_t)frame->symbol, (uintptr_t)frame->image);
}

void function_add_starts(struct map *starts, const struct stack *stack)
{
    stack_each (frame, stack) {
        if (frame->kind == FRAME_NATIVE && frame->symbol && frame->address) {
            int64_t *start = &map_put(starts, name_key(frame))->number;
            int64_t own = (int64_t)(frame->address & INT64_MAX);
            *start = !*start || *start == own ? own : NO_VALUE;
        }
    }
}

struct function function_among(const struct map *starts, const struct frame *frame,
                               struct strpool *strings)
{
    struct function function = function_of(frame, strings);
    const struct map_entry *start =
        frame && frame->kind == FRAME_INLINED ? map_find(starts, name_key(frame)) : NULL;
    if (start)
        function.address = start->number;
    return function;
}
