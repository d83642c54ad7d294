/* Where a thread sleeps, from /proc/TID/syscall. */
#pragma once

#include "capture/inspect/thread_view.h"

struct system_call {
    long number; /* negative if it is in none, as in a fault */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* False if the thread runs, has gone, or is not ours to read. */
bool system_call_read(const struct thread_view *thread, struct system_call *call);
