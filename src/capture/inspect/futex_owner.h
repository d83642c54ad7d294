/* Who holds a futex, from the memory around it. The kernel does not know, but the C libraries note
 * it in their locks. */
#pragma once

#include "capture/inspect/system_call.h"

/* For a thread in the futex call: a live thread's id, or 0. */
int32_t futex_owner(const struct thread_view *thread, const struct system_call *call);
/* Whether nothing but another thread of the process, or a signal, can end the call. */
bool futex_is_untimed(const struct system_call *call);
