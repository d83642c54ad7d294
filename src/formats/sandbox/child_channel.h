/* The inside of the child process in which a library reads a file for us: how it sends tracepoints
 * back, and the notes that outlive it if it crashes. isolated.h is the outside. */
#pragma once

#include <limits.h>

#include "base/util.h"
#include "tracepoint/tracepoint.h"

#define CHILD_CHANNEL_MOST_TEXT (64 << 10)

/* How the reading ended. */
enum delivery {
    DELIVERY_NONE,
    DELIVERY_WHOLE,
    /* What was sent before the damage can be trusted. */
    DELIVERY_DAMAGED,
    /* Nothing that was sent can be trusted. The cause follows the file's name. */
    DELIVERY_REFUSED,
};

/* In memory that both processes share. What describes the trace is set before the first tracepoint.
 */
struct notes {
    char hostname[128], kernel[128], arch[32], backend[16];
    int64_t version, realtime_offset_ns;
    uint8_t has_switches, has_exits[IRQ_SOFT + 1];

    char part[NAME_MAX + 1]; /* the file of metadata that it is reading, if any */

    /* As in `source_info`. */
    int64_t damaged_parts;
    uint8_t truncated;
    char warning[PATH_MAX];

    uint8_t delivery;
    char cause[512];
};

/* On the pipe, a tracepoint is followed by each of these that is not NULL, with a NUL. */
#define LETTER_TEXTS(point) \
    { \
        &(point).owner.comm, &(point).task.comm, &(point).prev.comm, &(point).state \
    }

struct child_channel {
    struct notes *notes;
    FILE *out;
    int complaints;  /* a file that has what the library printed */
    long patience_s; /* of CPU time, for the next tracepoints */
    uint64_t sent;
};

/* A reader runs in the child. It returns true, or the result of `child_channel_fail`. */
typedef bool child_channel_reader(struct child_channel *channel, const void *subject);

/* Of the child, which it never returns to. `size` is the trace's. */
_Noreturn void child_channel_run(struct notes *notes, int out, uint64_t size,
                                 child_channel_reader *read, const void *subject);

/* Notes how the reading ended, and why, unless that is noted already. Returns false. */
bool child_channel_fail(struct child_channel *channel, enum delivery delivery, const char *format,
                        ...) __attribute__((format(printf, 3, 4)));

/* All but its stack. */
void child_channel_send(struct child_channel *channel, const struct tracepoint *point);
/* For work that sends nothing, so that it is not taken for a library that hangs. */
void child_channel_progress(struct child_channel *channel);
/* The same, after one long step. */
void child_channel_be_patient(const struct child_channel *channel);
/* The end of what the library has printed since the previous call. It is from malloc. */
char *child_channel_complaints(struct child_channel *channel);

#define NOTE(member, ...) snprintf((member), sizeof(member), __VA_ARGS__)
