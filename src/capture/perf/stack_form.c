#include "capture/perf/stack_form.h"

#include "base/memory.h"

const char *stack_form_arch(void)
{
#if defined(__x86_64__)
    return "x86_64";
#elif defined(__aarch64__)
    return "aarch64";
#elif defined(__arm__)
    return "arm";
#else
    return NULL;
#endif
}

struct stack_form stack_form_choose(const struct perf_features *features, bool frame_pointers,
                                    bool places)
{
    struct perf_registers registers = perf_frames_registers(stack_form_arch());
    bool unwinds = features->has_user_state && registers.all && !frame_pointers;
    uint64_t of_calls = registers.arguments[0] | registers.arguments[1] | registers.arguments[2];
    uint64_t of_places =
        features->has_user_state && places ? registers.place | registers.link | of_calls : 0;
    return (struct stack_form){true, unwinds, unwinds ? registers.all : of_places};
}

struct stack_form stack_form_flat(const struct perf_features *features)
{
    struct stack_form form = stack_form_choose(features, false, false);
    form.has_chain = false;
    return form;
}

void stack_form_ask(const struct stack_form *form, uint32_t stack_bytes,
                    struct perf_event_attr *attribute)
{
    attribute->sample_type |= (form->has_chain ? PERF_SAMPLE_CALLCHAIN : 0) |
                              (form->register_mask ? PERF_SAMPLE_REGS_USER : 0) |
                              (form->has_stack ? PERF_SAMPLE_STACK_USER : 0);
    attribute->exclude_callchain_user = form->has_chain && form->has_stack;
    attribute->sample_regs_user = form->register_mask;
    attribute->sample_stack_user = form->has_stack ? stack_bytes : 0;
}

static uint8_t *move_to(uint8_t *to, struct cursor *part)
{
    if (part->left)
        part->at = memcpy(to, part->at, part->left);
    return to + part->left;
}

static struct perf_frames find_frames(const struct stack_form *form, struct cursor body)
{
    struct perf_frames frames = {.register_mask = form->register_mask,
                                 .arch = stack_form_arch(),
                                 .most_frames = PERF_MAX_STACK_DEPTH,
                                 .is_flat = !form->has_chain};
    if (form->has_chain)
        cursor_take_array(&body, cursor_fixed(&body, 8), 8, &frames.chain);
    if (form->register_mask)
        perf_frames_take_user_state(&frames, body, form->has_stack);
    return frames;
}

struct sample *stack_form_copy(const struct stack_form *form, struct cursor body,
                               struct cursor chain)
{
    struct perf_frames frames = find_frames(form, body);
    struct sample *sample = memory_resize(NULL, 1,
                                          sizeof(*sample) + chain.left + frames.chain.left +
                                              frames.registers.left + frames.stack.left);
    move_to(move_to(move_to(move_to(sample->data, &chain), &frames.chain), &frames.registers),
            &frames.stack);
    sample->frames = frames;
    sample->chain = chain.left ? (const void *)chain.at : NULL;
    return sample;
}

/* A stack comes last, between its size and how much of that is filled. */
void stack_form_trim(const struct stack_form *form, const struct perf_event_header *record,
                     size_t head_bytes, bytes *out)
{
    struct cursor body = perf_record_body(record), stack = {0};
    if (record->type == PERF_RECORD_SAMPLE && form->has_stack && cursor_take(&body, head_bytes))
        stack = find_frames(form, body).stack;
    if (!stack.left) {
        bytes_put(out, record, record->size);
        return;
    }
    uint64_t filled = stack.left, size = (filled + 7) / 8 * 8;
    size_t start = out->count;
    bytes_put(out, record, (size_t)(stack.at - (const uint8_t *)record) - sizeof(size));
    bytes_put(out, &size, sizeof(size));
    bytes_put(out, stack.at, (size_t)size);
    bytes_put(out, &filled, sizeof(filled));
    ((struct perf_event_header *)(out->items + start))->size = (uint16_t)(out->count - start);
}
