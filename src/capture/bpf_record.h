/* What the BPF programs write and the reader decodes. Both sides include this file. */
#pragma once

#include <linux/types.h>

enum record_type {
    RECORD_SWITCH,      /* `other` leaves in state `detail`, `tid` enters */
    RECORD_LAST_SWITCH, /* the same, as a task record about the thread that has died */
    RECORD_WAKING,      /* `other` wakes `tid` */
    RECORD_WAKEUP_NEW,
    RECORD_MIGRATE, /* `tid` moves to CPU `other` */
    RECORD_FORK,    /* a task record; `other` is the parent, `detail` 1 if their cgroups differ */
    RECORD_EXEC,    /* `other` is the old tid */
    RECORD_EXIT,
    RECORD_RENAME,     /* a task record */
    RECORD_REGROUP,    /* `tid`, or with `detail` all of its process `other`, changes cgroup */
    RECORD_DEVICE_IRQ, /* an irq record: line `other`, on top of `tid` */
    RECORD_VECTOR,     /* x86 vector `other` of kind `detail`, on top of `tid` */
    RECORD_SOFTIRQ,    /* softirq `other`, on top of `tid` */
    RECORD_IRQ_EXIT,   /* `detail` is the irq_class */
    RECORD_RESUME,     /* `tid` is running, and records flow from here on */
};

/* A tid fits in 22 bits (PID_MAX_LIMIT), which leaves a byte of each word for other use. */
#define RECORD_ID_BITS 24
#define RECORD_ID_MASK ((1U << RECORD_ID_BITS) - 1)

struct record {
    __u64 time_ns;
    __u32 type_and_tid;
    __u32 detail_and_other;
};

struct task_record {
    struct record head;
    __u64 value; /* at a fork its pid namespace; at its end its time on CPU */
    char comm[16];
    __u32 pid;
};

struct irq_record {
    struct record head;
    char name[48];
};

/* One for each CPU, a cache line apart. A full ring closes the gate, and only the reader opens it
 * again, so a ring never holds records from both sides of a loss without a RECORD_RESUME between.
 */
struct gate {
    __u64 closed_ns; /* 0 while it is open */
    __u64 lost;      /* all records ever turned away */
    __u64 padding[6];
};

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
