/* Takes other programs out of a recording that is to be passed on. Their threads keep their ids and
 * their events, so that every time stays as it was. Their names, files and cgroups get aliases, and
 * their stacks go.
 *
 * Who is in a scope is sure only at a thread's end, so a first reading of the trace learns that. */
#pragma once

#include "analysis/scope.h"

/* Zero it. */
struct redaction {
    struct map threads;        /* the serials of those in the scope */
    struct map kernel_threads; /* and of those that were the kernel's to their end */
    struct strpool strings;    /* for the next two */
    struct map own_names;      /* of those threads, their processes and their cgroups */
    struct map shown;          /* by the source's name: itself, or its alias */
    struct map aliases;        /* by the source's name */
    bool has_program;          /* the traced program's own process is in the scope */
};

void redaction_free(struct redaction *redaction);

/* In the first reading, at each thread's end. */
void redaction_learn(struct redaction *redaction, const struct thread *thread, struct scope *scope,
                     const struct source_info *info);

/* In the second, once the ledger has had the event. See saved_handler for `subject`; for another
 * event it is its kind. A NULL redaction changes nothing. */
struct event redaction_apply(struct redaction *redaction, const struct ledger *ledger,
                             const struct event *event, enum event_kind subject);
