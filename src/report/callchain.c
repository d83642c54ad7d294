#include "report/callchain.h"

#include "base/memory.h"
#include "event/stack.h"

static bool is_hidden(const struct frame *frame)
{
    static const char *const hidden[] = {"schedule", "__schedule", "preempt_schedule"};
    for (size_t i = 0; frame->kernel && frame->symbol && i < COUNT_OF(hidden); i++)
        if (strcmp(frame->symbol, hidden[i]) == 0)
            return true;
    return false;
}

static void add_note(struct callchains *chains, const char *note)
{
    vec_each (known, &chains->notes)
        if (*known == note)
            return;
    if (note)
        vec_push(&chains->notes, note);
}

static struct callchain *parse(struct callchains *chains, const char *stack)
{
    frame_list frames = {0};
    struct callchain chain = {0};
    AUTO_FREE char *text = NULL;
    stack_parse(stack, &chains->strings, &frames);
    vec_each (frame, &frames) {
        if (is_hidden(frame) || chain.labels.count == chains->most_frames)
            continue;
        const char *label = frame_label(frame, &chains->strings);
        vec_push(&chain.labels, label);
        memory_append(&text, "%s%s", text ? " <- " : "", label);
        add_note(chains, frame_note(frame, &chains->strings));
    }
    vec_free(&frames);
    if (!chain.labels.items)
        return NULL;

    chain.text = strpool_add_text(&chains->strings, text);
    struct map_entry *entry = map_put(&chains->by_text, (uintptr_t)chain.text);
    if (entry->pointer) {
        vec_free(&chain.labels);
    } else {
        entry->pointer = NEW(struct callchain);
        *(struct callchain *)entry->pointer = chain;
    }
    return entry->pointer;
}

const struct callchain *callchains_get(struct callchains *chains, const char *stack)
{
    if (!stack)
        return NULL;
    struct map_entry *entry = map_find(&chains->by_stack, (uintptr_t)stack);
    if (!entry) {
        entry = map_put(&chains->by_stack, (uintptr_t)stack);
        entry->pointer = parse(chains, stack);
    }
    return entry->pointer;
}

void callchains_free(struct callchains *chains)
{
    map_each (entry, &chains->by_text) {
        vec_free(&((struct callchain *)entry->pointer)->labels);
        free(entry->pointer);
    }
    map_free(&chains->by_text);
    map_free(&chains->by_stack);
    vec_free(&chains->notes);
    strpool_free(&chains->strings);
}
