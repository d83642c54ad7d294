/* Time on a CPU that does no work: interrupts, switching, spinning, reclaim, garbage collection,
 * and the start and exit of processes. */
#include <math.h>

#include "base/memory.h"
#include "diagnosis/causes/causes.h"

/* Entering and leaving an interrupt, which no tracepoint sees. In a KVM guest, 100,000 a second
 * took 55% of a spinner's work beside their handlers. Without a hypervisor it is mostly the
 * pipeline, and the defences against speculation. */
#define GUEST_ENTRY_NS (5 * US)
#define NATIVE_ENTRY_NS US
/* A process that runs for less spends its time in the kernel on little but its start and its exit.
 * Without samples, a tenth of it is taken for those: what a fork and an exec take at least. */
#define BRIEF_JOB_NS (10 * MS)

struct sample_shares {
    int64_t count;
    double of[MEANINGS];
};

bool running_is_in_guest(const struct diagnosis_input *input)
{
    return input->context->info->is_guest == 1 || input->machine->steal_ns > 0;
}

int64_t running_entry_cost_ns(const struct diagnosis_input *input)
{
    return running_is_in_guest(input) ? GUEST_ENTRY_NS : NATIVE_ENTRY_NS;
}

static int64_t hidden_ns(const struct causes *causes, const struct irq_hits *hits)
{
    return hits->irq->class == IRQ_SOFT ? 0 : hits->count * running_entry_cost_ns(causes->input);
}

/* They all go to the largest, since one often brings another. Returns the time in their handlers.
 */
static int64_t book_interrupts(struct causes *causes, const struct thread_activity *thread)
{
    const struct irq_hits *largest = thread->irq_hits.items;
    struct loss loss = {thread};
    vec_each (hits, &thread->irq_hits) {
        loss.ns += hits->total_ns;
        loss.hidden_ns += hidden_ns(causes, hits);
        if (hits->total_ns + hidden_ns(causes, hits) >
            largest->total_ns + hidden_ns(causes, largest))
            largest = hits;
    }
    /* The more often they come, the more of them share one entry: 200,000 a second took 56%. */
    int64_t own_ns = thread->on_cpu_ns - loss.ns;
    loss.hidden_ns = (int64_t)((double)own_ns * -expm1(-ratio(loss.hidden_ns, own_ns)));
    if (largest)
        losses_book(causes->losses,
                    (struct root){LOSS_INTERRUPT, largest->irq->index, thread, .detail = largest},
                    loss);
    return loss.ns;
}

static bool is_brief_process(const struct thread_activity *thread)
{
    return thread->role->are_jobs && thread->who.tid == thread->who.pid && thread->has_ended &&
           thread->on_cpu_ns / activity_thread_count(thread) < BRIEF_JOB_NS;
}

static void add_samples(struct causes *causes, const struct thread_activity *thread,
                        struct sample_shares *shares)
{
    map_each (entry, &thread->samples.weights) {
        const struct stack *stack = samples_stack(entry);
        enum meaning meaning = known_sample(stack, &causes->meanings);
        if (meaning == MEANS_NOTHING && stack->kernel_count && is_brief_process(thread))
            meaning = MEANS_START;
        shares->of[meaning] += (double)entry->number;
    }
    shares->count += thread->samples.count;
}

/* Its role speaks for a thread that has too few samples of its own. */
static struct sample_shares shares_of(struct causes *causes, const struct thread_activity *thread)
{
    struct sample_shares shares = {0};
    if (thread->samples.count >= LEAST_SAMPLES) {
        add_samples(causes, thread, &shares);
    } else {
        struct sample_shares *all = map_get(&causes->role_samples, (uintptr_t)thread->role);
        if (!all) {
            all = map_put(&causes->role_samples, (uintptr_t)thread->role)->pointer =
                NEW(struct sample_shares);
            vec_each (other, &thread->role->threads)
                add_samples(causes, *other, all);
        }
        shares = *all;
    }
    double weight = 0;
    for (enum meaning meaning = 0; meaning < MEANINGS; meaning++)
        weight += shares.of[meaning];
    for (enum meaning meaning = 0; meaning < MEANINGS; meaning++)
        shares.of[meaning] = shares.count >= LEAST_SAMPLES ? shares.of[meaning] / weight : 0;
    /* It keeps asking for input, never sleeps for it, and moves next to none. */
    if (shares.of[MEANS_POLL] >= A_LITTLE &&
        shares.of[MEANS_TRANSFER] < A_LITTLE * shares.of[MEANS_POLL] &&
        ratio(thread->on_cpu_ns + activity_starved_ns(thread), thread->wall_ns) >= NEARLY_ALL)
        shares.of[MEANS_SPIN] += shares.of[MEANS_POLL] + shares.of[MEANS_NOTHING];
    return shares;
}

/* Two programs that wake each other in turn are one storm. A thread that yields has no part in it
 * with whoever ended its few sleeps. */
static uint64_t storm_of(const struct graph *graph, const struct thread_activity *thread)
{
    const struct visit *visit = graph_main_visit(thread);
    int64_t slices = 0;
    vec_each (placement, &thread->placements)
        slices += placement->brief_slices;
    const struct thread_activity *waker =
        visit && ratio(visit->count, slices) >= A_LITTLE ? graph_waker(graph, visit) : NULL;
    uint64_t own = thread->role->program->first->serial;
    return waker && waker->role->program->first->serial < own ? waker->role->program->first->serial
                                                              : own;
}

/* Of `own_ns`, its time on a CPU without interrupts. Returns how many parts there are. */
static size_t split(struct causes *causes, const struct thread_activity *thread, int64_t own_ns,
                    struct part parts[MOST_PARTS])
{
    static const struct {
        enum meaning meaning;
        enum loss_cause cause;
    } wastes[MOST_PARTS] = {{MEANS_START, LOSS_CHURN},
                            {MEANS_SPIN, LOSS_SPIN},
                            {MEANS_PAUSE, LOSS_PAUSE},
                            {MEANS_RECLAIM, LOSS_MEMORY}};
    uint64_t program = (uintptr_t)thread->role->program;
    int64_t brief_ns = 0;
    vec_each (placement, &thread->placements)
        brief_ns += placement->brief_ns;
    if (thread->role->is_collector) {
        parts[0] = (struct part){{LOSS_PAUSE, program, thread}, own_ns};
        return 1;
    }
    if (ratio(brief_ns, thread->on_cpu_ns) > HALF) {
        parts[0] = (struct part){{LOSS_SWITCHES, storm_of(causes->input->graph, thread), thread},
                                 min64(brief_ns, own_ns)};
        return 1;
    }
    struct sample_shares shares = shares_of(causes, thread);
    for (size_t i = 0; i < MOST_PARTS; i++)
        parts[i] = (struct part){{wastes[i].cause, program, thread},
                                 (int64_t)(shares.of[wastes[i].meaning] * (double)own_ns)};
    if (shares.count < LEAST_SAMPLES && is_brief_process(thread))
        parts[0].ns = min64(own_ns, activity_thread_count(thread) * BRIEF_JOB_NS / 10);
    /* A program that starts or ends once is no churn. */
    bool has_jobs = false;
    vec_each (role, &thread->role->program->roles)
        has_jobs |= (*role)->are_jobs && (*role)->count >= LEAST_SAMPLES;
    parts[0].ns *= has_jobs;
    return MOST_PARTS;
}

struct root running_root(struct causes *causes, const struct thread_activity *thread)
{
    struct part parts[MOST_PARTS];
    for (size_t i = 0, count = split(causes, thread, thread->on_cpu_ns, parts); i < count; i++)
        if (ratio(parts[i].ns, thread->on_cpu_ns) >=
            (parts[i].root.cause == LOSS_CHURN ? A_PART : HALF))
            return parts[i].root;
    return (struct root){LOSS_NONE};
}

/* An event loop that answers most requests at once, and stands still while it computes a few. */
static bool has_long_handlers(const struct graph *graph, const struct thread_activity *thread)
{
    const struct visit *home = graph_main_visit(thread);
    return thread->role->serves && thread->long_runs >= LEAST_REPEATS && home &&
           place_call_is(home->place, "epoll") && ratio(thread->long_runs, home->count) <= A_PART &&
           !capacity_is_full(graph, thread);
}

void running_book(struct causes *causes, const struct thread_activity *thread)
{
    struct part parts[MOST_PARTS];
    int64_t own_ns = thread->on_cpu_ns - book_interrupts(causes, thread);
    for (size_t i = 0, count = split(causes, thread, own_ns, parts); i < count; i++) {
        losses_book(causes->losses, parts[i].root, (struct loss){thread, .ns = parts[i].ns});
        own_ns -= parts[i].ns;
    }
    if (has_long_handlers(causes->input->graph, thread))
        losses_book(causes->losses,
                    (struct root){LOSS_LONG_HANDLER, (uintptr_t)thread->role->program, thread},
                    (struct loss){thread, .ns = min64(own_ns, thread->long_runs_ns)});
}
