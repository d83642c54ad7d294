/* A process's ancestors, and which processes count as short-lived. */
#pragma once

#include "ledger/ledger.h"

/* One that ends while it is young is short-lived. */
bool lineage_is_young(const struct process *process, int64_t now_ns);

/* NULL unless its parent is known, and alive. */
const struct process *lineage_parent(const struct ledger *ledger, const struct process *process);
/* That, or for an orphan its starter, or init. NULL if none of them is known. */
const struct process *lineage_ancestor(const struct ledger *ledger, const struct process *process);

/* The nearest ancestor that is not young; NULL unless `process`, which may be NULL, is young. */
const struct process *lineage_starter(const struct ledger *ledger, const struct process *process,
                                      int64_t now_ns);

/* Which name says best what `starter` runs: that of its `child`, or of what that runs in turn. Any
 * may be NULL. */
const char *lineage_script(const char *starter, const char *child, const char *inner);
