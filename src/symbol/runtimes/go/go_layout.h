/* Where Go's run time keeps its goroutines, learnt from the program itself and not from a table of
 * versions. */
#pragma once

#include "symbol/runtimes/target.h"

/* All that is read of a goroutine is within so many bytes. */
#define GO_G_BYTES 512

/* Offsets in the run time's g, sudog and hchan. */
struct go_layout {
    uint32_t stack_end, thread, sp, pc, self, link, status, id, parkings, waiter;
    uint32_t g_bytes; /* that cover those */
    uint32_t element, next_waiter, channel;
    uint32_t capacity, receivers, senders;
    uint64_t all; /* the address of the slice of all goroutines */
};

/* It starts from a zeroed one, or from where it failed while the process was starting. */
bool go_layout_learn(struct go_layout *layout, struct target *target);
