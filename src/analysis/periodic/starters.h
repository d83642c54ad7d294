/* The tree of the processes that start others. Whether a parent is short-lived itself shows only
 * when it ends, so who keeps starting a process is asked at the end. */
#pragma once

#include "analysis/identity.h"

/* One process, or all the short-lived ones of one name under one parent. */
struct starter {
    struct identity who; /* its tid is its pid */
    uint64_t serial;
    char *label; /* unlike any other's, and any program's name */
    struct starter *parent;
    bool is_short_lived;
    int64_t short_lived_children;
};

/* A zeroed one is empty. */
struct starters {
    VEC(struct starter *) list;
    struct map living;      /* by a process's serial */
    struct map short_lived; /* by parent and name */
};

/* NULL unless the process is young, and has a known ancestor. */
struct starter *starters_parent_of(struct starters *starters, const struct ledger *ledger,
                                   const struct process *process, int64_t now_ns);
void starters_note_end(struct starters *starters, const struct ledger *ledger,
                       const struct process *process, int64_t now_ns);
void starters_free(struct starters *starters);

/* Who keeps starting the children of `parent`; NULL if nobody does. It replaces `*script`, the name
 * of such a child, with that of what the starter runs. */
const struct starter *starters_resolve(const struct starter *parent, const char **script);
