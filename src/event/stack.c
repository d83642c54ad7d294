#include "event/stack.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/util.h"

/* How many frames of the tracer and the tracepoint can lie on top of the scheduler's. */
#define MOST_TRACER_FRAMES 8

static const char *intern_text(struct strpool *pool, const char *text)
{
    return text && *text ? strpool_add_text(pool, text) : NULL;
}

/* A record is known by its bytes, so the padding is cleared, and each member set by itself. */
const struct frame *frame_intern(struct strpool *pool, const struct frame *frame)
{
    struct frame copy;
    memset(&copy, 0, sizeof(copy));
    copy.kind = frame->kind;
    copy.symbol = intern_text(pool, frame->symbol);
    copy.image = intern_text(pool, frame->image);
    copy.address = copy.symbol && frame->kind == FRAME_KERNEL ? 0 : frame->address;
    copy.flaw = frame->flaw;
    copy.is_system = frame->is_system;
    copy.build_id = intern_text(pool, frame->build_id);
    copy.file = intern_text(pool, frame->file);
    copy.line = frame->line;
    copy.spins = frame->spins;
    return strpool_add_record(pool, &copy, sizeof(copy));
}

static size_t size_for(size_t count)
{
    return offsetof(struct stack, frames) + (count + 1) * sizeof(const struct frame *);
}

static struct stack *new_stack(size_t count)
{
    struct stack *stack = memory_zeroed(1, size_for(count));
    stack->count = (uint32_t)count;
    return stack;
}

/* It frees `stack`. */
static const struct stack *intern_filled(struct strpool *pool, struct stack *stack)
{
    while (stack->kernel_count < stack->count &&
           stack->frames[stack->kernel_count]->kind == FRAME_KERNEL)
        stack->kernel_count++;
    stack_each (frame, stack)
        stack->names_key = map_pair(map_pair(stack->names_key, (uintptr_t)frame->image),
                                    frame->symbol ? (uintptr_t)frame->symbol : ~frame->address);
    const struct stack *interned =
        stack->count ? strpool_add_record(pool, stack, size_for(stack->count)) : NULL;
    free(stack);
    return interned;
}

const struct stack *stack_intern(struct strpool *pool, const struct frame *frames, size_t count)
{
    struct stack *stack = new_stack(count);
    for (size_t i = 0; i < count; i++)
        stack->frames[i] = frame_intern(pool, &frames[i]);
    return intern_filled(pool, stack);
}

const struct stack *stack_join(struct strpool *pool, const struct frame *const *frames,
                               size_t count)
{
    struct stack *stack = new_stack(count);
    for (size_t i = 0; i < count; i++)
        stack->frames[i] = frames[i];
    return intern_filled(pool, stack);
}

const struct stack *stack_copy(struct strpool *pool, const struct stack *stack)
{
    struct stack *copy = new_stack(stack ? stack->count : 0);
    for (size_t i = 0; stack && i < stack->count; i++)
        copy->frames[i] = frame_intern(pool, stack->frames[i]);
    return intern_filled(pool, copy);
}

const struct stack *stack_slice(struct strpool *pool, const struct stack *stack, size_t from,
                                size_t to)
{
    return stack_join(pool, stack_frames(stack) + from, to - from);
}

const struct stack *stack_of_guest(struct strpool *pool)
{
    return stack_intern(pool, &(struct frame){FRAME_KERNEL, "[guest]", "[guest]"}, 1);
}

bool frame_hides_tracer(const struct frame *frame, size_t depth)
{
    return depth <= MOST_TRACER_FRAMES && frame->symbol && strcmp(frame->symbol, "__schedule") == 0;
}

const struct stack *stack_first_alike(struct map *firsts, const struct stack *stack)
{
    if (!stack)
        return NULL;
    struct map_entry *entry = map_put(firsts, stack->names_key);
    if (!entry->pointer)
        entry->pointer = (void *)stack;
    return entry->pointer;
}

bool frame_is_truncation(const struct frame *frame)
{
    return frame->symbol && strcmp(frame->symbol, TRUNCATED_SYMBOL) == 0;
}

bool stack_is_truncated(const struct stack *stack)
{
    return stack && frame_is_truncation(stack->frames[stack->count - 1]);
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static int compare_frames(const struct frame *a, const struct frame *b)
{
    int order = (b->kind == FRAME_KERNEL) - (a->kind == FRAME_KERNEL);
    order = order ? order : compare_texts(a->symbol, b->symbol);
    order = order ? order : compare_texts(a->image, b->image);
    order = order ? order : (a->address > b->address) - (a->address < b->address);
    order = order ? order : compare_texts(a->file, b->file);
    return order ? order : compare64(a->line, b->line);
}

int stack_compare(const struct stack *a, const struct stack *b)
{
    const struct frame *const *in_a = stack_frames(a), *const *in_b = stack_frames(b);
    for (; *in_a && *in_b; in_a++, in_b++)
        if (*in_a != *in_b && compare_frames(*in_a, *in_b))
            return compare_frames(*in_a, *in_b);
    return (*in_a != NULL) - (*in_b != NULL);
}

bool image_is_runtime(const char *path)
{
    static const char *const libraries[] = {"libc.",  "libc-", "libpthread", "libstdc++", "libc++",
                                            "libgcc", "libm.", "libm-",      "ld-"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (after_prefix(basename(path), libraries[i]))
            return true;
    return false;
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[FRAME_KINDS] = {[FRAME_NATIVE] = "native",
                                                   [FRAME_KERNEL] = "kernel",
                                                   [FRAME_INLINED] = "inlined",
                                                   [FRAME_INTERPRETED] = "interpreted",
                                                   [FRAME_JIT] = "jit"};
    return names[kind];
}

const char *frame_source_line(const struct frame *frame, struct strpool *strings)
{
    AUTO_FREE char *text =
        frame->file ? memory_printf("%s:%" PRIu32, frame->file, frame->line) : NULL;
    return intern_text(strings, text);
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
    if (frame->flaw == FLAW_UNPRINTED)
        note = memory_printf("perf printed no names for some frames in %s, so they are addresses.",
                             frame->image);
    else if (frame->kind == FRAME_KERNEL)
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
    else if (frame->flaw == FLAW_DAMAGED)
        note = memory_printf("%s has debug information or unwinding rules that are damaged or "
                             "cannot be read, so its frames may lack names, lines or callers.",
                             frame->image);
    else if (frame->flaw == FLAW_LARGE)
        note = memory_printf("%s has more debug information than is read by default, so its frames "
                             "have no lines or inlined calls; --lines reads it.",
                             frame->image);
    else if (frame->flaw == FLAW_RUNTIME_UNKNOWN)
        note = memory_printf("%s holds a run time whose version or build cpuwhy cannot read, so "
                             "its programs have only native frames.",
                             frame->image);
    else if (frame->flaw == FLAW_RUNTIME_UNREAD)
        note = memory_printf(
            "Some stacks have only native frames, because the run time in %s could not be read: "
            "its process had ended or changed, the analysis was far behind, or reading it takes "
            "root.",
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
