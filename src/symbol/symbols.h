/* Turns addresses into names. A source tells it, in time order, what each process maps, and asks it
 * for stacks as of that moment. What cannot be named stays an address, and is no error. */
#pragma once

#include "base/error.h"
#include "event/stack.h"

#define SYMBOLS_MOST_FRAMES 256
#define BUILD_ID_BYTES 20

struct frame_chain;
struct runtime;
struct runtime_class;

struct symbol_options {
    bool live;            /* the processes and the kernel are this machine's, now */
    const char *kallsyms; /* these three may be NULL */
    const char *vmlinux;
    const char *symfs;
    /* Of all programs' symbol tables, or 0. With a limit there is no unwinding and no debug file.
     */
    size_t most_bytes;
    bool leaves_only; /* a sample's callers are not wanted */
    bool lines;       /* all DWARF is read, whatever it costs */
    bool no_lines;    /* none is */

    /* NULL, or hears that a process's run time is open, or is of a version that is not known.
     * Returns whether its functions can be had. */
    bool (*on_runtime)(void *context, int32_t pid, const struct runtime *runtime, bool is_known);
    void *context;
};

/* An executable mapping. */
struct mapping {
    uint64_t start, end, offset;
    const char *path;    /* in the process's mount namespace; it is copied */
    uint64_t inode;      /* 0 if not known */
    int64_t realtime_ns; /* when it was made, since 1970; 0 if not known */
    uint8_t build_id[BUILD_ID_BYTES];
    size_t build_id_size;      /* 0 if not known */
    uint32_t inode_generation; /* 0 if not known */
};

/* The kernel that a file was recorded on. */
struct kernel_identity {
    uint8_t build_id[BUILD_ID_BYTES];
    size_t build_id_size;    /* 0 if not known */
    const char *anchor;      /* a symbol such as "_text", alive as long as the symbols; or NULL */
    uint64_t anchor_address; /* where it was on that boot */
};

/* A thread's registers in user space, by their DWARF numbers, and a copy of its stack. */
struct snapshot {
    uint64_t pc;
    uint64_t registers[32];
    uint64_t stack_start; /* the address of the first byte, at or below the stack pointer */
    const uint8_t *stack;
    size_t stack_size;
    int64_t time_ns;  /* when it was copied, by units_now_ns(); 0 for just now */
    unsigned machine; /* EM_X86_64 or EM_AARCH64; 0 for this one */
    bool is_32_bit;   /* it is i386 or ARM code, whose registers are numbered as that machine's */
};

/* Innermost first. In each part, all but the first are return addresses. */
struct callchain {
    const uint64_t *kernel, *user;
    size_t kernel_count, user_count;
    bool truncated; /* the user part is known to go on */
    bool is_sample; /* it was taken by a profiler, and not in the scheduler */
    bool is_flat;   /* only the function that it counts for is wanted; set before it is unwound */

    /* NULL, or for each of `user` the frames that a run time's reader has named, or NULL. */
    const struct stack *const *named;
    bool is_damaged;                       /* that reader met memory that made no sense */
    const struct frame_chain *interpreted; /* as copied at the same moment; or NULL */
};

struct symbols;

/* Whether the files that the options name can be read. */
bool symbols_check_options(const struct symbol_options *options, struct error *error);

/* Every name and stack that it returns is interned in `strings`. A live one reads the kernel's
 * symbols now, because that takes longer than a ring takes to fill. */
struct symbols *symbols_create(const struct symbol_options *options, struct strpool *strings);
void symbols_destroy(struct symbols *symbols);

/* Files only, and before the first stack. */
void symbols_set_kernel(struct symbols *symbols, const struct kernel_identity *kernel);

/* Live only: whether the stacks that follow are so old that compiled code may have been replaced.
 */
void symbols_set_late(struct symbols *symbols, bool is_late);

/* Live only: learns what a process that is older than the trace has mapped. */
void symbols_adopt(struct symbols *symbols, int32_t pid);
void symbols_adopt_if_new(struct symbols *symbols, int32_t pid);
/* Adopts it, and opens its run time without waiting for a stack. That reads its program. */
void symbols_find_runtime(struct symbols *symbols, int32_t pid);
void symbols_map(struct symbols *symbols, int32_t pid, const struct mapping *mapping);
void symbols_fork(struct symbols *symbols, int32_t parent, int32_t child);
void symbols_exec(struct symbols *symbols, int32_t pid);
/* The last thread of the process is gone. */
void symbols_exit(struct symbols *symbols, int32_t pid);

/* The ids of the processes that it knows, as keys. */
const struct map *symbols_processes(const struct symbols *symbols);
/* Lets go of its caches, and of images that nothing has mapped for several calls. It spares the
 * names that it still needs from the next sweep of its pool. */
void symbols_keep_names(struct symbols *symbols);

/* Sets the user part of `chain`, which holds until the next call. */
void symbols_unwind(struct symbols *symbols, int32_t pid, const struct snapshot *snapshot,
                    struct callchain *chain);

/* The process's run time, if that is read and has a chain of frames; otherwise NULL. */
struct runtime *symbols_interpreter(struct symbols *symbols, int32_t pid);

/* The same, if it is of this class. */
struct runtime *symbols_runtime(struct symbols *symbols, int32_t pid,
                                const struct runtime_class *class);

/* Makes it the chain of a sample at `*address`, which stands in for a part that is missing. */
void symbols_start_at(struct callchain *chain, const uint64_t *address, bool in_kernel);

/* The stack, without a tracer's own frames on top of the scheduler's; NULL if empty. */
const struct stack *symbols_stack(struct symbols *symbols, int32_t pid,
                                  const struct callchain *chain);
/* The global variable that holds `address`, as "name" or "name+0x40"; NULL if none does. */
const char *symbols_variable(struct symbols *symbols, int32_t pid, uint64_t address);
/* NULL if there is none. */
const char *symbols_kernel_function(struct symbols *symbols, uint64_t address);
