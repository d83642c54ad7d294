/* What a perf.data file says about itself: how its records are laid out, the machine, and the
 * formats of its tracepoints. In file mode that is in sections; in pipe mode, in records. */
#pragma once

#include "base/bytes.h"
#include "event/source.h"
#include "formats/input.h"
#include "symbol/elf/build_id.h"
#include "tracepoint/tracing_data.h"

/* The offsets of fields that have a fixed size; -1 for those that are not there. */
struct perf_places {
    int tid, time, cpu;
    unsigned end;
};

/* The part of a perf_event_attr that decides the layout of a record, and when one is due. */
struct perf_layout {
    uint64_t config, sample_type, read_format, user_registers;
    struct perf_places places;           /* in a sample */
    const struct tracing_format *format; /* that of `config`, or NULL */
    int id_place;
    unsigned most_frames;
    bool is_tracepoint;
    bool is_plain;       /* a tracepoint's, with all the places and then only its raw data */
    bool is_other;       /* its samples are of TRACEPOINT_OTHER */
    bool has_twin;       /* another has the same tracepoint, as when perf is given it twice */
    bool is_bare_switch; /* simpleperf names it as sched_switch, and may give no fields */
    bool sample_id_all;

    uint32_t type;
    uint64_t interval; /* the period, or with TRAIT_FREQUENCY the samples a second */
    unsigned traits;
    bool inherits;
    bool is_dummy;   /* it only carries records about tasks */
    bool is_member;  /* of a group whose leader samples for it */
    bool is_off_cpu; /* BPF's output, as `perf record --off-cpu` has it */
    bool is_sampled; /* it is a profile's */
    int32_t number;  /* among the source's sampled events, from 1; or 0 */
};

typedef VEC(const char *) perf_texts;

#define PERF_RECENT_IDS 256

struct perf_recent_id {
    uint64_t id;
    const struct perf_layout *layout;
    int64_t cpu;
};

/* An event belongs to one CPU. That is known once this many more of its samples are from there than
 * from elsewhere. */
#define PERF_SURE_LEAD 2

struct perf_home {
    int64_t cpu, lead;
};

/* A zeroed one, with `source` set, is ready. */
struct perf_header {
    struct source *source;
    bool big_endian, pipe_mode;
    bool is_unfinished;  /* perf never came back to write the sizes */
    bool is_short;       /* it lacks one of the first sections after the data, which name things */
    bool has_parts;      /* its rings' records are in files beside it */
    uint64_t data_end;   /* UINT64_MAX in pipe mode, and if it is unfinished */
    uint64_t missing_at; /* the offset of the first section after the data that is not there */
    VEC(struct perf_layout) layouts;
    struct map layout_numbers; /* an event's id to its index */
    /* Those of plain little-endian layouts, by their low bits, and where a sample has its id. */
    struct perf_recent_id recent_ids[PERF_RECENT_IDS];
    size_t id_place;
    struct map homes;                        /* a `struct perf_home` by id */
    struct map ring_cpus;                    /* as keys, where the file lists them */
    int64_t first_sample_ns, last_sample_ns; /* 0 where the file does not say */
    struct tracing_data *tracing;
    uint64_t tracing_offset; /* in the file, once the formats have been met; 0 until then */
    uint64_t id_count;
    bool has_callchains; /* on a tracepoint */
    bool has_profile, has_off_cpu;
    bool has_group_read;     /* the last event with samples is a profile's, and reads counters */
    bool has_unordered_cpus; /* its rings are not each one CPU's, oldest first */
    bool has_task_events;    /* as far as it says: some events follow only chosen tasks */
    struct build_id kernel_build_id;
    struct map build_ids; /* by the interned path */

    /* Empty where the file does not say. */
    perf_texts command, names; /* the recorder's words; each layout's event */
};

bool perf_header_recognised(const uint8_t *data, size_t size);
/* If not, it has its event formats at the end, and must be able to seek. */
bool perf_header_is_for_pipes(const uint8_t *data, size_t size);

/* Leaves `input` at the first record. */
bool perf_header_read(struct perf_header *header, struct input *input, struct error *error);
void perf_header_free(struct perf_header *header);

/* For a record of pipe mode. An attribute's ids follow it. */
bool perf_header_add_attribute(struct perf_header *header, const struct input *input,
                               struct cursor attribute, struct error *error);

#define PERF_MAX_SECTION_MIB 128

/* The error for a file that has more than `limit` of `what`. Returns false. */
bool perf_header_exceeds(const struct input *input, uint64_t offset, unsigned limit,
                         const char *what, struct error *error);
