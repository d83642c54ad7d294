/* The options of a trace.dat, which describe the machine and the clock, and point to the rest. */
#pragma once

#include "formats/trace_dat/trace_dat_file.h"

/* One that is not known, or too short, is passed over. */
void dat_option_take(struct dat_file *file, uint64_t id, struct cursor body);

/* The buffer whose header is at `offset`. It is added if it is new. */
struct dat_buffer *dat_buffer_at(struct dat_file *file, uint64_t offset);
/* The one in brackets in the text of the kernel's trace_clock; or NULL. */
const char *dat_chosen_clock(struct dat_file *file, struct cursor text);
