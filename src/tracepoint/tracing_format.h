/* What tracing_data.c learns of the formats, and tracing_decode.c reads records by. Nothing outside
 * this folder includes it. */
#pragma once

#include "base/map.h"
#include "tracepoint/tracing_data.h"

#define COMM_BYTES 16
#define RECENT_NAMES 1024

/* A size of 0 stands for a field that the format does not have. */
struct field {
    uint32_t offset, size;
    bool dynamic, relative; /* it only says where its text is, maybe from its own end */
};

struct tracing_format {
    uint64_t id;
    const char *name; /* libtraceevent's */
    struct tracepoint pattern;
    struct field fields[ROLES];
    bool is_usual; /* a switch or a wake-up, little-endian, with the sizes that mainline gives it */
    uint64_t least_bytes; /* a record this long has all the fields */
};

/* A task's name as the kernel last stored it, and interned. */
struct recent_name {
    uint8_t stored[COMM_BYTES];
    size_t size;
    struct text text;
};

#define STATE_BITS 16
/* A prime by which no two single bits leave the same remainder. */
#define RECENT_STATES 61

/* How this kernel prints a value of prev_state. */
struct recent_state {
    struct text word;
    uint16_t value;
};

struct tracing_data {
    struct tep_handle *tep;
    struct strpool *strings;
    bool big_endian;
    VEC(struct tracing_format) formats;
    struct map format_numbers;      /* an event's type to its index */
    char state_letters[STATE_BITS]; /* what this kernel prints for each bit: + for its mark, or 0 */
    struct recent_state states[RECENT_STATES];
    struct recent_name names[RECENT_NAMES]; /* by the low bits of the tid */
};

/* With no formats yet. */
struct tracing_data *tracing_data_create_for(struct strpool *strings, bool big_endian,
                                             int long_bytes);
