/* Which threads and CPUs a report is about. The ledger always follows all of them. */
#pragma once

#include "ledger/ledger.h"

enum selector_kind {
    SELECT_PID,
    SELECT_TREE,
    SELECT_NAME,
    SELECT_TID,
    SELECT_THREAD_NAME,
    SELECT_CGROUP
};

struct selector {
    enum selector_kind kind;
    int64_t id;
    const char *text; /* as typed */
    const char *path; /* of a cgroup, within its hierarchy */
    int hierarchy;    /* of a cgroup; -1 for either */
    bool matched;
    int32_t owner; /* if a "pid" turned out to be a thread, its process */
};

/* A zeroed one takes in everything. */
struct scope {
    struct strpool strings;
    struct scope_text text;
    VEC(struct selector) selectors;
    VEC(bool) cpus;
    bool by_id, by_cgroup; /* the first covers names too */
    bool by_thread_name;
    bool inherited; /* from the recording, so it is not the user's mistake if nothing matches */
    bool program;   /* the traced program and its descendants */
    /* A number that came after the ids and was taken for a time, or 0. If the trace has such a
     * task, the user may have meant that. */
    int64_t doubted_id;
    bool has_doubted_id;
};

/* `text` must outlive the scope. */
bool scope_parse(struct scope *scope, const struct scope_text *text, struct error *error);
/* Completes a parsed scope from the trace. One that names no threads takes the scope that the trace
 * was made with, or else its program. */
bool scope_settle(struct scope *scope, const struct source_info *info, struct error *error);
/* Has the ledger mark the descendants that a settled scope takes in. */
void scope_follow_trees(const struct scope *scope, struct ledger *ledger);
bool scope_has_tree(const struct scope *scope, int32_t pid);
void scope_free(struct scope *scope);

static inline bool scope_limits_threads(const struct scope *scope)
{
    return scope->program || scope->selectors.count;
}

static inline bool scope_has_cpu(const struct scope *scope, int cpu)
{
    return !scope->cpus.count || ((size_t)cpu < scope->cpus.count && scope->cpus.items[cpu]);
}

/* "process 12, CPU 0-3"; NULL if it takes in everything. The caller frees it. */
char *scope_describe(const struct scope *scope);

/* Notes which selectors have matched. */
bool scope_has_thread(struct scope *scope, const struct thread *thread);

/* The error for such a number. Returns false. */
bool scope_ambiguous_id(int64_t id, struct error *error);

/* Fails if a process or thread that was asked for has matched nothing, or if no CPU of the scope is
 * in the ledger. `live` words the message. An empty cgroup is an error only in a file. */
bool scope_check_matched(const struct scope *scope, const struct ledger *ledger, bool live,
                         struct error *error);
