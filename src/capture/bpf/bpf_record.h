/* What the BPF programs write and the reader decodes. Both sides include this file. */
#pragma once

#include <linux/types.h>

#include "symbol/runtimes/frame_chain.h"

enum record_type {
    RECORD_SWITCH,      /* `other` leaves in state `detail`, `tid` enters */
    RECORD_DEPARTURE,   /* the same, as a departure record */
    RECORD_LAST_SWITCH, /* the same, as a task record about the thread that has died */
    RECORD_WAKING,      /* `other` wakes `tid` */
    RECORD_TIMER,       /* the same, as a timer record; `detail` is the timer's waker_context */
    RECORD_WAKEUP_NEW,
    RECORD_MIGRATE, /* `tid` moves to CPU `other` */
    RECORD_FORK,    /* a task record; `other` is the parent, `detail` 1 if their cgroups differ */
    RECORD_EXEC,    /* `other` is the old tid */
    RECORD_EXIT,
    RECORD_RENAME,     /* a task record */
    RECORD_REGROUP,    /* `tid`, by the reader's id, or with `detail` its process, changes cgroup */
    RECORD_DEVICE_IRQ, /* an irq record: line `other`, on top of `tid` */
    RECORD_VECTOR,     /* x86 vector `other` of kind `detail`, on top of `tid` */
    RECORD_SOFTIRQ,    /* softirq `other`, on top of `tid` */
    RECORD_IRQ_EXIT,   /* `detail` is the irq_class */
    RECORD_RESUME,     /* `tid` is running, and records flow from here on */
    RECORD_QUOTA, /* a value record: the throttled time of `tid`'s run queue; see enum quota_step */
    RECORD_WORK,  /* a value record: kworker `tid` calls the function at that address */
    RECORD_YIELD, /* a value record: the deadline task `tid` sleeps until that time */

    /* These have no time, and belong to the departure of `tid`, or the timer record on top of it,
       that follows them. */
    RECORD_FILE,
    RECORD_STACK,
    RECORD_STACK_PAGE,

    RECORD_CHAIN, /* has no time either, and follows a departure of `tid` that has a stack */

    RECORD_RING_MARK, /* in a shortcut: the ring comes first, up to the position in `time_ns` */
};

enum quota_step {
    QUOTA_OPEN = 0,          /* the thread starts to wait there */
    QUOTA_OPEN_HELD = 1,     /* and is throttled now */
    QUOTA_CLOSE = 2,         /* it stops waiting there */
    QUOTA_CLOSE_IF_OPEN = 3, /* the same, where only a wait that had a record can be throttled */
};

/* A tid fits in 22 bits (PID_MAX_LIMIT), which leaves a byte of each word for other use. */
#define RECORD_ID_BITS 24
#define RECORD_ID_MASK ((1U << RECORD_ID_BITS) - 1)

struct record {
    __u64 time_ns;
    __u32 type_and_tid;
    __u32 detail_and_other;
};

static inline enum record_type record_type_of(const struct record *record)
{
    return record->type_and_tid >> RECORD_ID_BITS;
}

struct task_record {
    struct record head;
    __u64 value;     /* at a fork its pid namespace; at its end its time on CPU */
    __u64 join_word; /* at a fork: see site_join_word */
    char comm[16];
    __u32 pid;
    __u32 is_last : 1;    /* at its end: so are all the threads of its process */
    __u32 local_tid : 31; /* at a fork: in the reader's pid namespace, or 0 */
};

struct value_record {
    struct record head;
    __u64 value;
};

struct timer_record {
    struct record head;
    __s64 due_ns, slack_ns;
    __u64 waker_pid;
};

#define CALL_NONE (-1)    /* it entered the kernel by a fault or an interrupt */
#define CALL_KERNEL (-2)  /* it has no user space */
#define CALL_FOREIGN (-3) /* a 32-bit program's, whose numbers are others */
#define CALL_LIMIT 512

/* What a system call's first argument is. */
enum call_argument { ARGUMENT_OTHER, ARGUMENT_FILE, ARGUMENT_PATH, ARGUMENT_FUTEX, ARGUMENT_SETS };

/* In a site's `detail`: the type bits of a file's mode, and whether the kernel makes it up or keeps
 * it only in memory. */
#define FILE_TYPE_MASK 0x0f
#define FILE_IS_VIRTUAL 0x10

/* A site's `detail` in select(), whose first argument is the size of its sets, if that is 0. */
#define SETS_ARE_EMPTY 1

/* In a site's `detail`, above the futex operation. */
#define FUTEX_OPERATION_MASK 0x0f
#define FUTEX_IS_MUTEX 0x10
#define FUTEX_IS_JOIN 0x20
#define FUTEX_IS_SHARED 0x40

/* All that is cheap to learn about a thread as it leaves the CPU. */
struct site {
    __u64 address; /* of its futex */
    __u32 pid;
    __u32 depth; /* of its user stack, or 0; see SITE_IS_POSITION */
    __s16 call;
    __u16 cpus_allowed;
    __u8 priority; /* plus 1 */
    __u8 detail;   /* about its futex or its file */
    __u8 short_of_memory;
};

struct departure_record {
    struct record head;
    struct site site;
};

/* A name begins within this many bytes, and is no longer than that. A power of two. */
#define FILE_NAME_BYTES 256

struct file_record {
    struct record head;
    __u32 length;                    /* of `names`; 0 if there is no file */
    __u32 is_cut;                    /* its path has more parts */
    char names[2 * FILE_NAME_BYTES]; /* the parts of its path, the last first, each with its NUL */
};

#define KERNEL_FRAMES 64
#define USER_FRAMES 127 /* the default of kernel.perf_event_max_stack */
#define REGISTERS 32
#define STACK_PAGE_BYTES 4096
#define STACK_PAGES 32

/* Only as long as its frames are. With `pages`, those are the kernel's, then the user's pc and
 * registers; at most that many page records follow, upwards from the stack pointer's page. */
struct stack_record {
    struct record head;
    __u64 stack_start;
    __u32 weight;
    __u8 kernel_count, user_count, pages;
    __u64 frames[KERNEL_FRAMES + USER_FRAMES];
};

struct stack_page_record {
    struct record head;
    __u8 data[STACK_PAGE_BYTES];
};

/* Only as long as its frames are. */
struct chain_record {
    struct record head;
    struct frame_chain chain;
};

/* Its time, in a ring of samples. There its first half follows the size, where a sample has the
 * upper half of its address; and no code is at such an address. */
#define CHAIN_SIGNATURE 0x8000c4a1
#define CHAIN_MARKS 4096

enum { CHAIN_PROGRAM_SWITCH, CHAIN_PROGRAM_LOCATE, CHAIN_PROGRAM_COPY, CHAIN_PROGRAMS };

static inline __attribute__((always_inline)) __u32 chain_mark_of(__u64 start_stack)
{
    return (__u32)(start_stack >> 4 ^ start_stack >> 16) % CHAIN_MARKS;
}

/* What the task iterator writes for each thread that is not running. `detail` is its state. */
struct sleeper_record {
    struct departure_record departure;
    struct file_record file;
    __u64 join_word;
    __u64 throttled_ns;
    __u32 is_throttled;
    __u32 kernel_count;
    __u64 local_tid;
    __u64 frames[KERNEL_FRAMES];

    /* For the reader, which may copy the user stack itself. */
    __u64 stack_start, pages, thread_pointer;
    __u64 registers[1 + REGISTERS];
};

enum stack_policy { STACKS_NONE, STACKS_AUTO, STACKS_ALL };

/* With STACKS_AUTO, a detailed trace may take this many times more. */
#define DETAILED_FACTOR 4

/* The number of no helper. bpf_targets.c puts a kernel function in its place. */
#define CAST_PLACEHOLDER 0x63617374

/* Fixed before the programs are loaded. */
struct settings {
    __u32 stacks;
    __u32 frame_pointers;
    __u32 skips_wakeups, skips_sites, skips_timers, skips_clocks, skips_states; /* see enum spare */
    __u32 skips_interrupts;
    __u32 pid_namespace; /* the inode of the reader's, or 0 for the host's */
    __u32 is_detailed;
    __u32 samples_per_epoch, samples_per_site; /* on each CPU, with STACKS_AUTO */
    __u32 may_doze;
    __u32 follows_chains, has_samples;
    __u32 shortcut_blocks; /* for each CPU that has one: a power of two, or 0 */
    __u8 call_arguments[CALL_LIMIT];
};

struct irq_record {
    struct record head;
    char name[48];
};

/* One for each CPU, on a pair of cache lines of its own. A full ring closes the gate, and only the
 * reader opens it again, so a ring never holds records from both sides of a loss without a
 * RECORD_RESUME between. */
struct gate {
    __u64 closed_ns; /* 0 while it is open */
    __u64 lost;      /* all records ever turned away */
    __u64 allowance; /* records until the reader is woken; 0 for never */

    __u64 head, limit; /* of the shortcut: bytes ever written, and how far the reader allows */
    __u32 first_block;
    __u32 ring_is_ahead; /* it has had a record since the shortcut's last */

    __u64 hard_timers, soft_timers; /* the clock bases of the last expiries, or 0 */
    __u64 soft_timer_tid;
    __u64 padding[7];
};

/* A CPU's shortcut is a circle of these blocks. No record crosses the end of one. */
#define SHORTCUT_BLOCK_BYTES 1024
#define SHORTCUT_LAST_OFFSET (SHORTCUT_BLOCK_BYTES - sizeof(struct departure_record))

struct shortcut_block {
    _Alignas(8) __u8 bytes[SHORTCUT_BLOCK_BYTES];
};

static inline __attribute__((always_inline)) __u32 shortcut_block_of(__u64 position, __u32 blocks)
{
    return (__u32)(position / SHORTCUT_BLOCK_BYTES) & (blocks - 1);
}

static inline __attribute__((always_inline)) __u64 shortcut_after(__u64 position, __u64 size)
{
    position += size;
    __u64 offset = position % SHORTCUT_BLOCK_BYTES;
    return offset > SHORTCUT_LAST_OFFSET ? position - offset + SHORTCUT_BLOCK_BYTES : position;
}

/* x86 interrupts that have no irqaction. Which of them exist depends on the kernel's config. */
#define FOR_EACH_VECTOR(X) \
    X(local_timer) \
    X(reschedule) \
    X(call_function) \
    X(call_function_single) \
    X(irq_work) \
    X(x86_platform_ipi) \
    X(spurious_apic) \
    X(error_apic) \
    X(thermal_apic) \
    X(threshold_apic) \
    X(deferred_error_apic)

#define VECTOR_ENUMERATOR(name) VECTOR_##name,
enum vector { FOR_EACH_VECTOR(VECTOR_ENUMERATOR) VECTORS };
