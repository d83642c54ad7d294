#include "event/stack.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/util.h"

static const char *const flaw_names[FLAWS] = {"", "stripped", "missing", "changed", "unread"};

static void put_field(bytes *text, const char *field)
{
    vec_push(text, '\t');
    while (field && *field) {
        size_t length = strcspn(field, "\t\n");
        bytes_put(text, field, length);
        field += length;
        if (*field)
            bytes_put(text, *field++ == '\t' ? "\\x09" : "\\x0a", 4);
    }
}

void stack_put_frame(bytes *text, const struct frame *frame)
{
    vec_push(text, frame->kernel ? 'k' : 'u');
    put_field(text, frame->symbol);
    put_field(text, frame->image);
    if (!frame->symbol || frame->line || (frame->address && !frame->kernel)) {
        char address[24];
        snprintf(address, sizeof(address), "%" PRIx64, frame->address);
        put_field(text, address);
        put_field(text, flaw_names[frame->flaw]);
        put_field(text, frame->build_id);
    }
    if (frame->line)
        put_field(text, frame->line);
    vec_push(text, '\n');
}

/* NULL if it is empty, or the line has ended. */
static const char *take_field(const char **at, struct strpool *strings)
{
    const char *start = *at;
    size_t length = strcspn(start, "\t\n");
    *at += length + (start[length] == '\t');
    return length ? strpool_add(strings, start, length) : NULL;
}

void stack_parse(const char *stack, struct strpool *strings, frame_list *frames)
{
    frames->count = 0;
    while (stack && *stack) {
        struct frame frame = {.kernel = *stack == 'k'};
        take_field(&stack, strings);
        frame.symbol = take_field(&stack, strings);
        frame.image = take_field(&stack, strings);
        const char *address = take_field(&stack, strings);
        const char *flaw = take_field(&stack, strings);
        frame.build_id = take_field(&stack, strings);
        frame.line = take_field(&stack, strings);
        frame.address = address ? strtoull(address, NULL, 16) : 0;
        for (enum flaw each = FLAW_NONE; flaw && each < FLAWS; each++)
            if (strcmp(flaw, flaw_names[each]) == 0)
                frame.flaw = each;
        vec_push(frames, frame);
        stack += strcspn(stack, "\n");
        stack += *stack == '\n';
    }
}

const char *frame_label(const struct frame *frame, struct strpool *strings)
{
    if (frame->symbol)
        return frame->symbol;
    AUTO_FREE char *label =
        memory_printf("%s%s0x%" PRIx64, frame->image ? basename(frame->image) : "",
                      frame->image ? "+" : "", frame->address);
    return strpool_add_text(strings, label);
}

const char *frame_note(const struct frame *frame, struct strpool *strings)
{
    AUTO_FREE char *note = NULL;
    const char *id = frame->build_id;
    if (frame->flaw == FLAW_NONE || !frame->image)
        return NULL;
    if (frame->kernel)
        note = memory_printf(
            "The symbols of the traced kernel were not at hand, so its frames are addresses. They "
            "take root; and a perf.data file needs the kernel's build id, or else --kallsyms.");
    else if (frame->flaw == FLAW_MISSING)
        note = memory_printf("%s could not be opened, so its frames are addresses.", frame->image);
    else if (frame->flaw == FLAW_CHANGED)
        note = memory_printf("%s is not the file that ran, so its frames are addresses.",
                             frame->image);
    else if (frame->flaw == FLAW_UNREAD)
        note = memory_printf(
            "%s has more symbols than --small or watch had room for, so its frames are addresses.",
            frame->image);
    else if (id && strlen(id) > 2)
        note = memory_printf("%s is stripped; /usr/lib/debug/.build-id/%.2s/%s.debug, from its "
                             "debug package, would name all its functions.",
                             frame->image, id, id + 2);
    else
        note = memory_printf("%s is stripped, and has no build id to find a debug file by.",
                             frame->image);
    return strpool_add_text(strings, note);
}
