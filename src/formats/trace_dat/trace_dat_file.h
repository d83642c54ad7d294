/* All of a trace.dat but its pages, by trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5). */
#pragma once

#include "base/bytes.h"
#include "event/source.h"
#include "tracepoint/tracing_data.h"

/* An option's id is also that of the section that it points to. */
enum dat_id {
    DAT_OPTIONS = 0,
    DAT_DATE = 1,
    DAT_CPUSTAT = 2,
    DAT_BUFFER = 3,
    DAT_TRACECLOCK = 4,
    DAT_UNAME = 5,
    DAT_OFFSET = 7,
    DAT_CPUCOUNT = 8,
    DAT_TSC2NSEC = 14,
    DAT_HEADERS = 16,
    DAT_FTRACE_FORMATS = 17,
    DAT_FORMATS = 18,
    DAT_KALLSYMS = 19,
    DAT_PRINTK = 20,
    DAT_CMDLINES = 21,
    DAT_IDS
};

/* Where one CPU's pages are. */
struct dat_extent {
    uint64_t cpu, offset, size;
    bool is_cut; /* it had more than this */
};

/* One instance of ftrace. */
struct dat_buffer {
    const char *name, *clock; /* interned, or NULL */
    uint64_t offset;          /* of its header */
    uint64_t start, end;      /* of its pages and their padding; the end is 0 if not known */
    uint64_t page_size;
    bool is_compressed;
    VEC(struct dat_extent) cpus; /* as its table has them */
};

/* What the kernel said of one CPU of the top buffer. */
struct dat_stats {
    bool is_empty;
    int64_t now_ns; /* if its buffer had been read to the end by then; or 0 */
};

/* A zeroed one, with the first three set, is ready. */
struct dat_file {
    struct source *source; /* which it describes and warns */
    const char *name;
    int fd;

    uint64_t size;
    uint64_t at; /* how far its headers were read */
    bool big_endian, is_zlib;
    unsigned long_size; /* the kernel's */
    uint64_t page_size, cpu_count;
    uint64_t sections[DAT_IDS]; /* their offsets, or 0 */
    const char *clock;
    uint64_t offset_ns, multiplier, shift; /* from the clock to nanoseconds */
    VEC(struct dat_buffer) buffers;
    VEC(struct dat_stats) stats; /* by CPU */
    bool has_unread_events;
    struct tracing_data *tracing;
};

bool dat_file_read(struct dat_file *file, struct error *error);
void dat_file_free(struct dat_file *file);

/* Reads up to `size` bytes into `room`. The cursor has failed if there are fewer. */
struct cursor dat_file_load(const struct dat_file *file, uint64_t offset, uint64_t size,
                            bytes *room);
/* Likewise for the compressed block at `*offset`, which is moved past it. */
struct cursor dat_file_unpack(const struct dat_file *file, uint64_t *offset, bytes *room);
/* The text of DAT_KALLSYMS or DAT_CMDLINES, from malloc. It is empty if it cannot be read. */
char *dat_file_text(const struct dat_file *file, enum dat_id id);
