/* Follows each thread's time to its roots, and books the losses. There is a file for each state
 * that a thread can lose time in. */
#pragma once

#include "diagnosis/loss.h"

/* CPUs that more threads want than they can run, and that share those threads. It is the detail of
 * LOSS_CROWDING. */
struct crowd {
    VEC(const struct cpu_row *) cpus;
    int64_t busy_ns, idle_ns, starved_ns;
    const struct thread_activity *largest; /* a thread of the program name that ran most there */
    int64_t largest_ns;
    struct root waste; /* of that one, if it mostly wastes its time */
    bool is_dense;     /* one of its CPUs would be a crowd by itself */
};

/* A piece of a thread's time. */
struct part {
    struct root root;
    int64_t ns;
};

#define MOST_PARTS 4

/* Zero it, then set the first two members. */
struct causes {
    const struct diagnosis_input *input;
    struct losses *losses;

    VEC(struct crowd *) crowds;
    struct crowd **crowd_of_cpu; /* by its place among the input's; NULL where there is none */
    struct map inverted;         /* a lock's holder to the thread of higher priority that waits */
    struct map bottlenecks;      /* a role to a thread that waits for it */
    struct map meanings;         /* of frames */
    struct map role_samples;     /* a role to its struct sample_shares */
    struct map modest;           /* a program to whether it is a modest batch, plus 1 */
};

/* The losses' details last until `causes_free`. */
void causes_book(struct causes *causes);
void causes_free(struct causes *causes);

/* running.c. The detail of LOSS_INTERRUPT is the interrupt. */
void running_book(struct causes *causes, const struct thread_activity *thread);
/* What most of its time on a CPU is wasted on, if anything. */
struct root running_root(struct causes *causes, const struct thread_activity *thread);
bool running_is_in_guest(const struct diagnosis_input *input);
/* What an interrupt costs beside its handler. */
int64_t running_entry_cost_ns(const struct diagnosis_input *input);

/* queued.c. The detail of LOSS_PREEMPTION is the victim's preemptor; that of LOSS_INVERSION is the
 * thread that waits for the lock. */
void queued_find_crowds(struct causes *causes);
void queued_book(struct causes *causes, const struct thread_activity *thread);
/* What most of its time in a run queue comes down to. */
struct root queued_root(struct causes *causes, const struct thread_activity *thread);
struct root throttled_root(const struct thread_activity *thread);
/* The other program that it waited for most, or NULL; `*ns` is how long. */
const struct preemptor *queued_main_preemptor(const struct graph *graph,
                                              const struct thread_activity *thread, int64_t *ns);
/* The idle time of other CPUs while it was queued. */
int64_t queued_idle_elsewhere_ns(const struct diagnosis_input *input,
                                 const struct thread_activity *thread);

/* blocked.c */
void blocked_book(struct causes *causes);
/* stuck.c. The detail of LOSS_DEADLOCK is a thread of its cycle, if the owners are known. It books
 * the thread's last sleep if that is a fault, and returns how long that was. */
int64_t stuck_book(struct causes *causes, const struct thread_activity *thread);
/* The thread that holds what this one waits for in its last sleep, or NULL. */
const struct thread_activity *stuck_owner(const struct graph *graph,
                                          const struct thread_activity *thread);

/* bottleneck.c. The detail of LOSS_BOTTLENECK is a thread that waits for it, if one is seen. */
void bottleneck_find(struct causes *causes);
/* A thread of the role that is never free, and that these waits come down to; or NULL. */
const struct thread_activity *bottleneck_behind(const struct graph *graph,
                                                const struct thread_activity *waiter,
                                                const struct visit *visit);

/* capacity.c */
void capacity_book(struct causes *causes, const struct program *program);
/* What an even split over all CPUs would save of so much work. */
int64_t capacity_saving_ns(const struct diagnosis_input *input, int64_t alone_ns);
/* Whether it wants a CPU all the time, and mostly has one. */
bool capacity_is_full(const struct graph *graph, const struct thread_activity *thread);
/* Whether `other` does the same job as the full thread. */
bool capacity_is_peer(const struct graph *graph, const struct thread_activity *full,
                      const struct thread_activity *other);

/* Another CPU sent it, to have a function called here. */
static inline bool irq_is_call(const struct irq *irq)
{
    return after_prefix(irq->name, "call_function") || after_prefix(irq->name, "IPI");
}
