#include "symbol/runtimes/mixed_stack.h"

#include "symbol/runtimes/recognition.h"

static size_t innermost_source(const interned_frames *frames)
{
    size_t at = 0;
    while (at < frames->count && !frame_is_source(frames->items[at]))
        at++;
    return at;
}

static bool is_machinery(const struct frame *frame, const struct target *target)
{
    return frame->kind != FRAME_KERNEL && frame->image &&
           (frame->is_system || frame->image == target->path || *frame->image == '[' ||
            image_is_runtime(frame->image));
}

/* What the run time does for a function counts for that function, as in the run time's own
 * profiler. A native library that the program calls counts for itself. */
static void charge_to_source(interned_frames *frames, const struct target *target)
{
    size_t at = innermost_source(frames);
    while (at < frames->count && at-- > 0 && is_machinery(frames->items[at], target)) {
        struct frame frame = *frames->items[at];
        frame.is_system = true;
        frames->items[at] = frame_intern(target->strings, &frame);
    }
}

/* A frame of the run time's image carries the note, or else the mark at the end. */
static void add_flaw(interned_frames *frames, const struct target *target, enum flaw flaw)
{
    vec_each (each, frames) {
        struct frame frame = **each;
        if (frame.image == target->path || frame_is_truncation(&frame)) {
            frame.image = target->path;
            frame.flaw = flaw;
            *each = frame_intern(target->strings, &frame);
            return;
        }
    }
}

/* Up to the function that it counts for, and what that is inlined into. */
static void drop_callers(interned_frames *frames)
{
    size_t at = 0;
    while (at + 1 < frames->count && !frame_is_truncation(frames->items[at + 1]) &&
           (frames->items[at]->is_system || frames->items[at]->kind == FRAME_INLINED))
        at++;
    frames->count = at + 1;
}

const struct stack *mixed_stack_finish(struct address_space *process, const struct stack *stack,
                                       const struct callchain *chain, struct strpool *strings)
{
    const struct target *target = recognition_target(process);
    struct runtime *runtime = chain->interpreted ? recognition_open(process) : NULL;
    interned_frames frames = {0};
    stack_each (frame, stack)
        vec_push(&frames, frame);
    bool is_damaged =
        chain->is_damaged || (runtime && runtime->class->merge &&
                              !runtime->class->merge(runtime, chain->interpreted, &frames));
    enum flaw flaw = is_damaged ? FLAW_RUNTIME_UNREAD : recognition_flaw(process);
    charge_to_source(&frames, target);
    if (flaw)
        add_flaw(&frames, target, flaw);
    if (chain->is_flat)
        drop_callers(&frames);
    stack = stack_join(strings, frames.items, frames.count);
    vec_free(&frames);
    return stack;
}
