#include "report/timehist/backtrace.h"

#include "analysis/known_functions.h"
#include "base/memory.h"
#include "event/stack.h"

static bool is_hidden(const struct frame *frame)
{
    static const char *const hidden[] = {"schedule", "__schedule", "preempt_schedule"};
    for (size_t i = 0; frame->kind == FRAME_KERNEL && frame->symbol && i < COUNT_OF(hidden); i++)
        if (strcmp(frame->symbol, hidden[i]) == 0)
            return true;
    return frame->kind == FRAME_INLINED && !frame_is_source(frame);
}

static void add_note(struct backtraces *traces, const char *note)
{
    vec_each (known, &traces->notes)
        if (*known == note)
            return;
    if (note)
        vec_push(&traces->notes, note);
}

static struct backtrace *describe(struct backtraces *traces, const struct stack *stack)
{
    struct backtrace trace = {0};
    AUTO_FREE char *text = NULL;
    const struct frame *own = stack_first_source(stack) ? known_users_frame(stack) : NULL;
    stack_each (frame, stack) {
        /* perf has no such frames, and a run time's way to them would fill the line. */
        own = frame == own ? NULL : own;
        if (own && (frame->kind != FRAME_KERNEL || trace.labels.count >= traces->most_frames / 2))
            continue;
        if (is_hidden(frame) || trace.labels.count == traces->most_frames)
            continue;
        const char *label = frame_label(frame, &traces->strings);
        vec_push(&trace.labels, label);
        memory_append(&text, "%s%s", text ? " <- " : "", label);
        add_note(traces, frame_note(frame, &traces->strings));
    }
    if (!trace.labels.items)
        return NULL;

    trace.text = strpool_add_text(&traces->strings, text);
    struct map_entry *entry = map_put(&traces->by_text, (uintptr_t)trace.text);
    if (entry->pointer) {
        vec_free(&trace.labels);
    } else {
        entry->pointer = NEW(struct backtrace);
        *(struct backtrace *)entry->pointer = trace;
    }
    return entry->pointer;
}

const struct backtrace *backtraces_get(struct backtraces *traces, const struct stack *stack)
{
    if (!stack)
        return NULL;
    struct map_entry *entry = map_find(&traces->by_stack, (uintptr_t)stack);
    if (!entry) {
        entry = map_put(&traces->by_stack, (uintptr_t)stack);
        entry->pointer = describe(traces, stack);
    }
    return entry->pointer;
}

void backtraces_free(struct backtraces *traces)
{
    map_each (entry, &traces->by_text) {
        vec_free(&((struct backtrace *)entry->pointer)->labels);
        free(entry->pointer);
    }
    map_free(&traces->by_text);
    map_free(&traces->by_stack);
    vec_free(&traces->notes);
    strpool_free(&traces->strings);
}
