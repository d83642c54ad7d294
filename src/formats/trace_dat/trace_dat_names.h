/* What a trace.dat has beside its events to name their owners and the frames of their stacks. */
#pragma once

#include "formats/trace_dat/trace_dat_pages.h"

struct dat_names {
    const struct dat_file *file;
    struct tep_handle *tep;
    bool has_symbols;
    int stack_id, callers_offset; /* of the event kernel_stack */
    frame_list frames;
};

void dat_names_init(struct dat_names *names, const struct dat_file *file);
/* It lasts as long as `names`. */
struct text dat_names_comm(const struct dat_names *names, int32_t tid);
/* Interned; or NULL if the record is no kernel_stack. */
const struct stack *dat_names_stack(struct dat_names *names, const struct dat_record *record);
void dat_names_free(struct dat_names *names);
