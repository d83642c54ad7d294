#include "formats/ftrace/text_stack.h"

#include "base/util.h"
#include "tracepoint/scan.h"

/* Far more than the kernel or perf would take, even with inlined calls. */
#define MOST_KEPT_BYTES ((size_t)1 << 20)
#define MOST_FRAMES 1024

/* Each line is terminated, and an empty one ends the kernel's part. */
void text_frames_add(bytes *lines, struct text line)
{
    if (lines->count > MOST_KEPT_BYTES)
        return;
    bytes_put(lines, line.start, strnlen(line.start, line.length));
    vec_push(lines, '\0');
}

void text_frames_leave_kernel(bytes *lines)
{
    text_frames_add(lines, (struct text){"", 0});
}

static struct text line_at(const bytes *lines, size_t offset)
{
    const char *start = offset < lines->count ? (const char *)lines->items + offset : "";
    return (struct text){start, strlen(start)};
}

/* Frames are functions. perf gives the calls that were inlined into one the same address, innermost
 * first, and does not always mark them. An address repeats in a recursion too, but not at the top.
 */
static void add_perf_frame(frame_list *frames, struct frame frame, bool is_inlined,
                           bool *was_inlined)
{
    struct frame *last = frames->count ? &frames->items[frames->count - 1] : NULL;
    if (!last || last->address != frame.address ||
        !(is_inlined || *was_inlined || frames->count == 1)) {
        vec_push(frames, frame);
        *was_inlined = is_inlined;
    } else if (*was_inlined) {
        frame.file = last->file;
        frame.line = last->line;
        *last = frame;
        *was_inlined = is_inlined;
    }
}

/* Only a program's innermost frame has one. */
static void add_source(struct text_stacks *stacks, struct text line, struct frame *frame)
{
    const char *start = skip_spaces(line.start);
    const char *colon = strrchr(start, ':');
    int32_t number = 0;
    if (frame->kind == FRAME_KERNEL || !colon || !parse_id(colon + 1, &number) || !number)
        return;
    frame->file = strpool_add(stacks->strings, start, (size_t)(colon - start));
    frame->line = (uint32_t)number;
}

/* A walk by frame pointers that has gone astray ends in addresses that are in no image. */
static void cut_stray_frames(frame_list *frames)
{
    size_t count = frames->count;
    while (count && !frames->items[count - 1].image && !frames->items[count - 1].symbol)
        count--;
    const struct frame *last = count && count < frames->count ? &frames->items[count - 1] : NULL;
    if (last && last->image && last->kind != FRAME_KERNEL) {
        frames->items[count] = (struct frame){.symbol = TRUNCATED_SYMBOL};
        frames->count = count + 1;
    }
}

static void read_frames(struct text_stacks *stacks, const bytes *lines, bool with_line)
{
    frame_list *frames = &stacks->frames;
    bool in_kernel = true;
    bool was_inlined = false;
    frames->count = 0;
    for (size_t offset = 0; offset < lines->count && frames->count < MOST_FRAMES;) {
        struct text line = line_at(lines, offset);
        offset += line.length + 1;
        if (!line.length) {
            in_kernel = false;
        } else if (text_is_ftrace_frame(line.start)) {
            struct frame frame = text_ftrace_frame(line.start, in_kernel, stacks->strings);
            if (frame.symbol || frame.address)
                vec_push(frames, frame);
        } else if (!text_is_source_line(line)) {
            struct text below = line_at(lines, offset);
            bool has_source = text_is_source_line(below);
            struct frame frame = text_perf_frame(line, stacks->strings);
            if (has_source && with_line && !frames->count)
                add_source(stacks, below, &frame);
            add_perf_frame(frames, frame, has_suffix(has_source ? below : line, INLINED),
                           &was_inlined);
        }
    }
    cut_stray_frames(frames);
}

static const struct stack *build_stack(struct text_stacks *stacks, size_t first, size_t end)
{
    /* An address is somewhere in its function, and would make many of one. */
    vec_each (frame, &stacks->frames)
        frame->address = frame->symbol ? 0 : frame->address;
    return first < end ? stack_intern(stacks->strings, stacks->frames.items + first, end - first)
                       : NULL;
}

const struct stack *text_stack_of_switch(struct text_stacks *stacks, const bytes *lines)
{
    size_t first = 0;
    read_frames(stacks, lines, false);
    for (size_t i = 0; i < stacks->frames.count; i++)
        first = frame_hides_tracer(&stacks->frames.items[i], i) ? i : first;
    return build_stack(stacks, first, stacks->frames.count);
}

const struct stack *text_stack_of_sample(struct text_stacks *stacks, const char *fields,
                                         const bytes *lines)
{
    frame_list *frames = &stacks->frames;
    read_frames(stacks, lines, stacks->options.lines);
    stacks->has_chain = frames->count > 0;
    struct text own = frames->count ? (struct text){0} : text_find_perf_frame(fields);
    if (own.length) {
        struct frame frame = text_perf_frame(own, stacks->strings);
        if (stacks->options.lines)
            add_source(stacks, line_at(lines, 0), &frame);
        vec_push(frames, frame);
    }
    return build_stack(stacks, 0, stacks->options.leaves_only ? frames->count > 0 : frames->count);
}

void text_stacks_free(struct text_stacks *stacks)
{
    vec_free(&stacks->frames);
}
