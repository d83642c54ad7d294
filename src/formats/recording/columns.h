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

typedef VEC(int64_t) by_cpu;

/* Most columns hold nothing but zeros, so one stays empty until its first other value. */
struct column_writer {
    bytes data;
    by_cpu previous;
};

/* A zeroed one is ready. */
struct columns_encoder {
    bytes kinds;
    struct column_writer columns[EVENT_KINDS][FIELDS];
    size_t counts[EVENT_KINDS];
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
    /* Places in a CPU's predictions: of this column's, and where its value goes. 0 if it has none.
     */
    uint32_t from, to;
};

/* A zeroed one has no events left. */
struct columns_decoder {
    struct cursor kinds;
    struct column_reader columns[256][FIELDS];
    VEC(uint64_t) predictions; /* a row of `width` for each CPU */
    uint32_t width;
    VEC(const char *) strings;
    struct strpool *pool;
    struct map stacks; /* by their text, of all chunks so far */
    int64_t time_ns, end_ns;
    const char *excess; /* the limit that made it fail to open, in words; or NULL */
};

/* These two return false if the payload breaks the format. It must outlive the decoding. */
bool columns_open(struct columns_decoder *decoder, const struct chunk *chunk, const bytes *payload,
                  struct strpool *strings);
bool columns_decode(struct columns_decoder *decoder, event_list *out, size_t most);
void columns_decoder_free(struct columns_decoder *decoder);
