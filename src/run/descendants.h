/* The processes that the traced program has started. The ledger knows even those whose parent is
 * gone, and /proc adds the ones that are newer than the trace. A zeroed list is empty. */
#pragma once

#include "capture/proc/proc.h"
#include "ledger/ledger.h"

/* Adds the program's processes that the ledger has, the program among them. */
void descendants_from_ledger(id_list *pids, const struct ledger *ledger);
void descendants_add(id_list *pids, int32_t pid);

/* Drops those that have ended. Call it often while waiting, since ids are used again. */
void descendants_prune(id_list *pids);

/* Adds their children, and theirs, and sends them all the signal. */
void descendants_signal(id_list *pids, int number);
