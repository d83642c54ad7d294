/* How a chunk holds events: a column for each field of each kind, each value stored as its
 * difference from a prediction. Like values end up side by side, which is what zstd needs, and a
 * reader can skip the kinds and fields that it does not know. */
#pragma once

#include "base/strpool.h"
#include "event/event.h"
#include "formats/recording/chunk.h"

enum field {
    FIELD_TIME_LOW = 0,  /* a byte: the low 8 bits of the time since the event before, all noise */
    FIELD_TIME_HIGH = 1, /* the rest of it */
    FIELD_CPU = 2,
    FIELD_FLAGS = 3,
    FIELD_TID = 4,
    FIELD_CURRENT = 5,
    FIELD_VALUE = 6,
    FIELD_NAME = 7, /* 1 for the chunk's first string, 0 for none */
    FIELDS
};

enum predictor {
    PREDICT_NOTHING = 0,  /* the value itself is stored */
    PREDICT_PREVIOUS = 1, /* the last value of this column on the same CPU */
    PREDICT_RUNNING = 2,  /* the `tid` of the last switch on the same CPU */
    PREDICTORS
};

/* Both sides work through one column for this many events of a kind, and then through the next.
 * Such a loop takes no decisions about the kind, and keeps its place in a register. */
#define COLUMN_ROWS 64

typedef VEC(int64_t) by_cpu;

/* Most columns hold nothing but zeros, so one stays empty until its first other value. */
struct column_writer {
    bytes data;
    by_cpu previous;
};

struct kind_writer {
    struct column_writer columns[FIELDS];
    size_t count; /* of the events in the columns */
    size_t held;  /* and of those that follow them */
    int64_t rows[FIELDS][COLUMN_ROWS];
    int64_t running[COLUMN_ROWS];
};

/* A zeroed one is ready. */
struct columns_encoder {
    bytes kinds;
    struct kind_writer *writers[EVENT_KINDS]; /* NULL until the first event */
    by_cpu running;
    struct map string_numbers;
    bytes strings;
    int64_t start_ns, last_ns;
};

void columns_encode(struct columns_encoder *encoder, const struct event *event);
/* Moves the events to `payload`. The next chunk starts at `end_ns`. */
void columns_finish(struct columns_encoder *encoder, struct payload *payload, int64_t end_ns);
void columns_encoder_free(struct columns_encoder *encoder);

struct column_reader {
    const uint8_t *at, *end; /* NULL if the chunk lacks the column */
    enum predictor predictor;
    by_cpu previous;
};

struct kind_reader {
    size_t next;                   /* among the rows */
    uint64_t running_mask[FIELDS]; /* all ones where the running thread is yet to be added */
    uint64_t most_value;
    uint64_t rows[FIELDS][COLUMN_ROWS];
    struct column_reader columns[FIELDS];
    uint16_t proves[UINT8_MAX + 1]; /* a capability, by the flags */
};

/* It is interned when an event first has it as the one or the other. */
struct column_string {
    const char *text; /* in the chunk */
    size_t length;
    const char *name;
    const struct stack *stack;
};

/* A zeroed one has no events left. */
struct columns_decoder {
    struct cursor kinds;
    struct kind_reader *readers[256]; /* NULL until the chunk needs one */
    by_cpu running;
    VEC(struct column_string) strings;
    struct strpool *pool;
    struct map stacks; /* by a hash of their text, of all chunks so far */
    int64_t time_ns, end_ns;
    unsigned seen;      /* the capabilities that the events so far prove */
    const char *excess; /* the limit that made it fail to open, in words; or NULL */
};

/* These two return false if the payload breaks the format. It must outlive the decoding. */
bool columns_open(struct columns_decoder *decoder, const struct chunk *chunk, const bytes *payload,
                  struct strpool *strings);
bool columns_decode(struct columns_decoder *decoder, event_list *out, size_t most);
void columns_decoder_free(struct columns_decoder *decoder);
