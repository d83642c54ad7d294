/* The lines that are read, and wait for those after them: for their frames, and for times to judge
 * their own by. */
#pragma once

#include "base/bytes.h"
#include "formats/ftrace/text_classifier.h"
#include "formats/time_check.h"

/* The CPUs' clocks may disagree a little. A longer step back means that it is not one trace. */
#define MAX_DISORDER_NS (10 * MS)

enum entry_kind {
    ENTRY_EVENT,
    ENTRY_LOSS,       /* a marker, which has no time; `line.point` has the rest */
    ENTRY_LATE_START, /* the same */
    ENTRY_DAMAGE,     /* `line.point.number` lines that are not understood */
};

struct text_entry {
    struct ftrace_line line;
    int64_t number;   /* of its line */
    const char *text; /* of an event; it is the input's until it is `copy` */
    char *copy;
    bytes frames;
    enum entry_kind kind;
    enum text_fault fault; /* of damage */
    bool is_doubted;       /* some CPU's time goes back here, which no disagreement explains */
};

/* A zeroed one is ready. */
struct text_backlog {
    VEC(struct text_entry) entries;
    VEC(int64_t) cpu_ns; /* each CPU's latest time, by its number plus 1 */
    struct time_check check;
    bool is_waiting;      /* on a pipe, so the start of the trace makes do with fewer neighbours */
    bool has_late_stacks; /* ftrace's, which other CPUs' events may part from their switch */
};

void text_backlog_init(struct text_backlog *backlog);
void text_backlog_free(struct text_backlog *backlog);

/* Room to parse the next line in. It is no part of the backlog until it is held. */
static inline struct text_entry *text_backlog_vacancy(struct text_backlog *backlog)
{
    vec_reserve(&backlog->entries, backlog->entries.count + 1);
    return &backlog->entries.items[backlog->entries.count];
}

/* The vacancy, which has an event whose CPU is below the limit. */
void text_backlog_hold_event(struct text_backlog *backlog, const char *text, int64_t number);
void text_backlog_hold(struct text_backlog *backlog, const struct text_entry *entry);

/* The switch that the latest entry is a stack of, or NULL. */
struct text_entry *text_backlog_find_switch(struct text_backlog *backlog);

/* How many of the first entries have all that they wait for, if more lines are to come. */
size_t text_backlog_count_due(const struct text_backlog *backlog);
/* For each event in turn. */
enum time_verdict text_backlog_judge(struct text_backlog *backlog, const struct text_entry *entry,
                                     bool has_ended);
void text_backlog_drop(struct text_backlog *backlog, size_t count);
/* Makes the entries independent of the input's buffer. */
void text_backlog_copy_texts(struct text_backlog *backlog);
