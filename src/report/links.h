/* The links of a chain, as rows. */
#pragma once

#include "analysis/waits/chain.h"
#include "report/table.h"

struct link_row {
    int64_t tid, pid;
    const char *comm, *reason, *call, *work;
    int64_t threads, ns;
    double share;
    const struct place *place;
};

typedef VEC(struct link_row) link_rows;

#define LINK_COLUMN(member, type_, help_) \
    { \
        .key = #member, .type = (type_), .offset = offsetof(struct link_row, member), \
        .help = (help_) \
    }

/* For a row that is, or starts with, a link_row. */
#define LINK_COLUMNS \
    LINK_COLUMN(tid, COLUMN_NUMBER, "the thread with the most time here; null for an interrupt"), \
        LINK_COLUMN(pid, COLUMN_NUMBER, "its process"), \
        LINK_COLUMN(comm, COLUMN_TEXT, "its name, or the interrupt's"), \
        LINK_COLUMN(reason, COLUMN_TEXT, \
                    "why it waits; or running, queued, throttled, unknown, interrupt"), \
        LINK_COLUMN(call, COLUMN_TEXT, "the system call that it waits in"), \
        LINK_COLUMN(work, COLUMN_TEXT, "a kworker's work function"), \
        LINK_COLUMN(threads, COLUMN_NUMBER, "how many different threads the link stands for"), \
        LINK_COLUMN(share, COLUMN_REAL, \
                    "of the row's time, the part whose chain comes through here")

extern const struct column link_columns[];

struct link_row link_describe(const struct link *link, int64_t whole_ns);
/* From `first`, which may be NULL, through the largest child of each. */
void link_list_largest(const struct link *first, int64_t whole_ns, link_rows *rows);
