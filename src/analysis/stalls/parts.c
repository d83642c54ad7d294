#include "analysis/stalls/parts.h"

#include "analysis/graph/homes.h"

/* Past this many, a part has no culprit. */
#define MOST_PARTS 64
/* Of one call, before each further instant stands for a share of the rest. */
#define MOST_PIECES 128
#define MOST_EXACT_PIECES 65536
#define SKIPS 32
/* The usual one. */
#define QUOTA_PERIOD_NS (100 * MS)
/* No CPU takes this long to wake up, unless it is a guest's and waits for the host's. */
#define LONGEST_IDLE_EXIT_NS (200 * US)

/* An instant on its way to a part. */
struct piece {
    struct stall_part part;
    int64_t until_ns;
    uint64_t runner; /* whose samples say where it went, or 0 */
};

static const struct cpu_past *past_of(const struct part_finder *finder, int cpu)
{
    static const struct cpu_past none;
    return (size_t)cpu < finder->log.cpus.count ? &finder->log.cpus.items[cpu] : &none;
}

/* A thread can be moved out of a queue while a handler runs there. ksoftirqd's softirqs are its own
 * work. */
static bool is_interrupted(struct part_finder *finder, struct piece *piece, bool is_running)
{
    struct stall_part *part = &piece->part;
    const struct log_entry *entry = entry_list_at(
        &finder->log.store, &past_of(finder, part->cpu)->irqs, part->start_ns, &piece->until_ns);
    struct irq_span open = ledger_open_irq(finder->context->ledger, part->cpu);
    struct log_entry unlogged = {.irq = open.irq};
    if (open.irq && part->start_ns >= open.start_ns)
        entry = &unlogged;
    else if (open.irq)
        piece->until_ns = min64(piece->until_ns, open.start_ns);
    if (!entry || (is_running && entry->irq && !entry->serial))
        return false;
    part->kind = entry->irq ? PART_INTERRUPT : PART_HYPERVISOR;
    part->irq = entry->irq;
    return true;
}

/* A slice that the log has left out is that of a thread without a name. */
static void find_holder(struct part_finder *finder, struct piece *piece)
{
    struct stall_part *part = &piece->part;
    struct span open = ledger_open_span(finder->context->ledger, part->cpu);
    part->kind = PART_PREEMPTED;
    if (part->cpu < 0)
        return;
    if (part->start_ns >= open.start_ns) {
        part->kind = open.term == TERM_IDLE ? PART_IDLE_CPU : PART_PREEMPTED;
        part->preemptor = open.thread ? open.thread->serial : 0;
        part->preemptor_who = open.thread ? thread_identity(open.thread) : part->preemptor_who;
        return;
    }
    piece->until_ns = min64(piece->until_ns, open.start_ns);
    const struct log_entry *entry = entry_list_at(
        &finder->log.store, &past_of(finder, part->cpu)->holders, part->start_ns, &piece->until_ns);
    const struct identity *who = entry ? thread_history_who(finder->history, entry->serial) : NULL;
    if (who) {
        part->preemptor = entry->serial;
        part->preemptor_who = *who;
    } else if (entry && !entry->serial && !entry->is_unknown) {
        part->kind = PART_IDLE_CPU;
    }
}

static void follow_queue(struct part_finder *finder, struct piece *piece, bool is_timer)
{
    struct stall_part *part = &piece->part;
    if (is_interrupted(finder, piece, false))
        return;
    find_holder(finder, piece);
    piece->runner = part->preemptor;
    if (part->kind == PART_IDLE_CPU && finder->context->info->is_guest == 1 &&
        piece->until_ns - part->start_ns > LONGEST_IDLE_EXIT_NS)
        part->kind = PART_HYPERVISOR;
    else if (is_timer)
        part->kind = PART_LATE_TIMER;
}

/* A waker's last slice may not be booked yet. */
static int cpu_running(const struct ledger *ledger, uint64_t serial)
{
    for (int cpu = 0; cpu < ledger_cpu_limit(ledger); cpu++) {
        const struct thread *thread = ledger_open_span(ledger, cpu).thread;
        if (thread && thread->serial == serial)
            return cpu;
    }
    return -1;
}

static void follow_state(struct part_finder *finder, struct piece *piece, uint64_t serial,
                         const struct past_span *past)
{
    struct stall_part *part = &piece->part;
    enum term term = past->place->key.term;
    part->cpu = term == TERM_BLOCKED || term == TERM_UNKNOWN ? -1 : past->cpu;
    if (term == TERM_RUNNING && part->cpu < 0)
        part->cpu = cpu_running(finder->context->ledger, serial);
    if (term == TERM_BLOCKED) {
        part->kind = PART_BLOCKED;
        part->place = past->place;
        part->stack = past->stack;
    } else if (term == TERM_QUEUED) {
        follow_queue(finder, piece, false);
    } else if (term != TERM_RUNNING) {
        part->kind = term == TERM_THROTTLED ? PART_THROTTLED : PART_UNKNOWN;
    } else if (!is_interrupted(finder, piece, true)) {
        part->kind = PART_RUNNING;
        piece->runner = serial;
    }
}

/* Who completes the I/O, or runs the timer, is beside the point. */
static bool ends_chain(const struct place *place)
{
    return place->reason == REASON_IO || place->reason == REASON_TIMER;
}

static void follow(struct part_finder *finder, struct piece *piece, uint64_t serial)
{
    struct stall_part *part = &piece->part;
    struct past_span past =
        thread_history_at(finder->history, serial, part->start_ns, &piece->until_ns);
    if (place_is_site(past.place)) {
        struct step steps[CHAIN_MOST_LINKS] = {{past.place, serial}};
        size_t count = ends_chain(past.place)
                           ? 1
                           : thread_history_chain(finder->history, &past, part->start_ns,
                                                  &piece->until_ns, steps);
        size_t last = 0;
        while (last + 1 < count && steps[last + 1].serial && !ends_chain(steps[last].place))
            last++;
        part->wait = past.place;
        part->wait_stack = past.stack;
        if (last) {
            serial = part->holder = steps[last].serial;
            part->holder_who = *steps[last].who;
            past = thread_history_at(finder->history, serial, part->start_ns, &piece->until_ns);
        }
    }
    follow_state(finder, piece, serial, &past);
}

static struct stall_part *find(part_list *parts, const struct stall_part *like)
{
    vec_each (part, parts)
        if (part->kind == like->kind && part->wait == like->wait && part->place == like->place &&
            part->holder == like->holder && part->preemptor == like->preemptor &&
            part->irq == like->irq)
            return part;
    return NULL;
}

static struct stall_part *add(part_list *parts, struct stall_part like, int64_t ns)
{
    struct stall_part *part = find(parts, &like);
    if (!part && parts->count >= MOST_PARTS) {
        like = (struct stall_part){
            like.wait ? PART_BLOCKED : like.kind, like.wait, like.wait,
            .irq = like.wait ? NULL : like.irq,   .cpu = -1, .start_ns = like.start_ns};
        part = find(parts, &like);
    }
    if (!part) {
        vec_push(parts, like);
        part = &parts->items[parts->count - 1];
    }
    if ((like.stack || like.wait_stack) && ns > part->stack_ns) {
        part->stack = like.stack ? like.stack : part->stack;
        part->wait_stack = like.wait_stack ? like.wait_stack : part->wait_stack;
        part->stack_ns = ns;
    }
    part->pieces += !part->ns || part->end_ns != like.start_ns;
    part->ns += ns;
    part->end_ns = like.start_ns + ns;
    part->cpu = like.cpu;
    return part;
}

/* A sample is taken inside an interrupt, so it lies just behind the piece that it is of. */
static void add_samples(struct part_finder *finder, struct stall_part *part,
                        const struct piece *piece)
{
    struct entry_store *store = &finder->log.sample_store;
    const struct entry_list *samples = &finder->log.samples;
    int64_t until_ns = INT64_MAX;
    const struct entry_list *irqs = &past_of(finder, piece->part.cpu)->irqs;
    const struct log_entry *irq =
        entry_list_at(&finder->log.store, irqs, piece->until_ns, &until_ns);
    until_ns = irq ? irq->end_ns : piece->until_ns;
    const struct log_entry *sample;
    for (uint64_t i = entry_list_find(store, samples, piece->part.start_ns);
         (sample = entry_list_get(store, samples, i)) && sample->start_ns < until_ns; i++)
        if (sample->serial == piece->runner)
            samples_add(&part->samples, sample->stack, 1);
}

/* The samples of the period that ends with a throttled wait say what spent the quota. */
static void add_spenders(struct part_finder *finder, struct stall_part *part,
                         const struct span *span)
{
    struct entry_store *store = &finder->log.sample_store;
    const struct entry_list *samples = &finder->log.samples;
    const char *cgroup = thread_quota_cgroup(span->thread);
    if (!cgroup || priority_is_realtime(span->thread->priority))
        return;
    const struct log_entry *sample;
    for (uint64_t i = entry_list_find(store, samples, span->end_ns - QUOTA_PERIOD_NS);
         (sample = entry_list_get(store, samples, i)); i++) {
        const char *rest = sample->cgroup ? after_prefix(sample->cgroup, cgroup) : NULL;
        if (rest && (!*rest || *rest == '/'))
            samples_add(&part->samples, sample->stack, 1);
    }
}

/* A timer may be late at the start of a wake-up, and at the end of a sleep inside a turn. */
static struct piece next_piece(struct part_finder *finder, const struct breakdown *breakdown,
                               const struct span *span, int64_t to_ns)
{
    const struct waker *waker = span->waker;
    int64_t time_ns = breakdown->told_ns;
    int64_t late_ns =
        waker && waker->due_ns ? max64(waker->due_ns + waker->slack_ns, span->start_ns) : INT64_MAX;
    int64_t slack_end_ns =
        min64(breakdown->woken_ns, breakdown->waker.due_ns + breakdown->waker.slack_ns);
    if (time_ns < slack_end_ns)
        return (struct piece){{PART_SLACK, .cpu = -1, .start_ns = time_ns},
                              min64(to_ns, slack_end_ns)};

    struct piece piece = {{.start_ns = time_ns}, to_ns};
    bool is_first = time_ns < breakdown->woken_ns;
    if (is_first || time_ns >= late_ns) {
        piece.part.cpu = is_first ? breakdown->timer_cpu : span->last_cpu;
        piece.until_ns = is_first ? min64(to_ns, breakdown->woken_ns) : to_ns;
        follow_queue(finder, &piece, true);
    } else {
        piece.until_ns = min64(to_ns, late_ns);
        follow(finder, &piece, span->thread->serial);
    }
    return piece;
}

void parts_take(struct part_finder *finder, struct breakdown *breakdown, const struct span *span,
                int64_t to_ns)
{
    int64_t pieces_left = finder->is_exact ? MOST_EXACT_PIECES : MOST_PIECES;
    int64_t skip_ns = (to_ns - breakdown->told_ns) / SKIPS;
    while (breakdown->told_ns < to_ns) {
        int64_t time_ns = breakdown->told_ns;
        struct piece piece = next_piece(finder, breakdown, span, to_ns);
        /* Skipping must not carry the time of one of the thread's own spans over to another. */
        if (pieces_left-- <= 0 && time_ns >= span->start_ns)
            piece.until_ns = min64(to_ns, max64(piece.until_ns, time_ns + skip_ns));
        struct stall_part *part = add(&breakdown->parts, piece.part, piece.until_ns - time_ns);
        if (piece.runner && part_culprit(part) == part_culprit(&piece.part))
            add_samples(finder, part, &piece);
        int64_t forked_ns = span->thread->forked_ns;
        if (piece.runner == span->thread->serial && time_ns < forked_ns &&
            forked_ns <= piece.until_ns)
            part->before_fork_ns = part->ns - (piece.until_ns - forked_ns);
        if (span->term == TERM_THROTTLED && time_ns == span->start_ns)
            add_spenders(finder, part, span);
        if (!part->stack && part->preemptor &&
            part->preemptor == breakdown->waker.interrupted_serial)
            part->stack = breakdown->waker.interrupted;
        if (part->wait && time_ns >= span->start_ns)
            part->object = span->wait->object;
        breakdown->told_ns = piece.until_ns;
    }
}

static uint64_t source_key(const struct stack *stack)
{
    return (uintptr_t)known_users_function(stack, NULL);
}

/* A function's own code, each of its system calls, and the rest of its time in the kernel. */
static uint64_t mode_key(const struct stack *stack)
{
    bool is_kernel = stack && stack->kernel_count;
    return map_pair(source_key(stack), (uintptr_t)known_system_call(stack) + is_kernel);
}

/* The heaviest stack in the function of the user's that has most samples, and in the mode that has
 * most of those. A system call's leaves are many, and their caller is one. */
static const struct stack *commonest(const struct samples *samples)
{
    struct map functions = {0}, modes = {0};
    map_each (entry, &samples->weights) {
        map_put(&functions, source_key(samples_stack(entry)))->number += entry->number;
        map_put(&modes, mode_key(samples_stack(entry)))->number += entry->number;
    }
    const struct stack *best = NULL;
    int64_t best_function = 0, best_mode = 0, best_weight = 0;
    map_each (entry, &samples->weights) {
        const struct stack *stack = samples_stack(entry);
        int64_t function = map_put(&functions, source_key(stack))->number;
        int64_t mode = map_put(&modes, mode_key(stack))->number;
        int order = compare64(function, best_function);
        order = order ? order : compare64(mode, best_mode);
        order = order ? order : compare64(entry->number, best_weight);
        if (order > 0 || (order == 0 && stack_compare(stack, best) < 0)) {
            best = stack;
            best_function = function;
            best_mode = mode;
            best_weight = entry->number;
        }
    }
    map_free(&functions);
    map_free(&modes);
    return best;
}

void parts_close(part_list *parts)
{
    vec_each (part, parts) {
        part->stack = part->samples.count ? commonest(&part->samples) : part->stack;
        samples_free(&part->samples);
    }
}

void parts_free(part_list *parts)
{
    vec_each (part, parts)
        samples_free(&part->samples);
    vec_free(parts);
}

/* A fork may have no sample. A child that is born in the second half of the run then tells of it.
 */
bool part_is_fork(const struct stall_part *part)
{
    return 2 * part->before_fork_ns > part->ns && (!part->stack || known_is_forking(part->stack));
}

const char *part_state(const struct stall_part *part)
{
    static const char *const names[] = {
        [PART_RUNNING] = "running",       [PART_INTERRUPT] = "interrupt",
        [PART_PREEMPTED] = "preempted",   [PART_IDLE_CPU] = "wake-latency",
        [PART_LATE_TIMER] = "late-timer", [PART_SLACK] = "timer-slack",
        [PART_HYPERVISOR] = "hypervisor", [PART_THROTTLED] = "throttled",
        [PART_UNKNOWN] = "unknown",
    };
    return part->kind == PART_BLOCKED ? reason_names[homes_reason(part->place, part->stack)]
                                      : names[part->kind];
}

const char *part_cause(const struct stall_part *part)
{
    return part->wait ? reason_names[homes_reason(part->wait, part->wait_stack)] : part_state(part);
}
