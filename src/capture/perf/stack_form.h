/* Which frames a perf event's samples carry, and taking them out of one. */
#pragma once

#include "capture/deferred_event.h"
#include "capture/perf/perf_features.h"

struct stack_form {
    bool has_chain, has_stack;
    uint64_t register_mask;
};

/* With `places`, it has the registers that tell a place and its call, even if it has no stack. */
struct stack_form stack_form_choose(const struct perf_features *features, bool frame_pointers,
                                    bool places);
/* For samples without callers. */
struct stack_form stack_form_flat(const struct perf_features *features);
/* The machine's, as perf_frames.h wants it. */
const char *stack_form_arch(void);

void stack_form_ask(const struct stack_form *form, uint32_t stack_bytes,
                    struct perf_event_attr *attribute);
/* `body` starts at the call chain, and `chain` is an interpreter's frames or empty. The caller sets
 * the members before `frames`, and frees it. */
struct sample *stack_form_copy(const struct stack_form *form, struct cursor body,
                               struct cursor chain);
/* Adds a record to `out`, without the part of a sample's stack that the kernel did not fill. The
 * fields that come before the form's own take `head_bytes`. */
void stack_form_trim(const struct stack_form *form, const struct perf_event_header *record,
                     size_t head_bytes, bytes *out);
