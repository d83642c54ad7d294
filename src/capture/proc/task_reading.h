/* What no record tells of a thread that has just moved: its cgroups, and its pid namespace. The
 * thread may soon move again or end, so a reader asks /proc as it drains the record, however far
 * behind the analysis is. */
#pragma once

#include "capture/feed.h"

struct task_question {
    uint64_t time; /* of the record, by its own clock */
    int32_t tid;   /* in our namespace */
    bool is_of_process, wants_pidns;
};

typedef VEC(struct task_question) task_question_list;

struct task_reading {
    uint64_t time;
    int64_t pidns; /* or 0 */
    int32_t tid;
    char cgroups[]; /* as /proc has them */
};

/* Adds a PIECE_TASK for each thread that is still there, and frees the list. In any thread. */
void task_readings_take(task_question_list *questions, struct chunk *chunk);
/* Adds its events to a lane of the feed. */
void task_reading_decode(struct feed *feed, size_t lane, int64_t time_ns, struct piece *piece);

/* Adds the EVENT_CGROUPs of the text of a thread's `cgroup` file, which it cuts up. */
void task_reading_list_cgroups(struct strpool *strings, struct event about, char *text,
                               event_list *out);
