#include "analysis/waits/thread_history.h"

#include "analysis/waits/thread_record.h"
#include "base/memory.h"
#include "base/random.h"

/* Spans kept: for all live threads together, for one of them, and for those that have ended. */
#define MOST_IN_ALL 262144
#define FEWEST_EACH 64
#define MOST_EACH 16384
#define MOST_OF_DEAD 65536
/* Threads without spans that the chains and the places forget in one round. */
#define FORGOTTEN_AT_ONCE 4096

/* Wakers followed at one instant, repeats included. Only equal times can make a cycle. */
#define MOST_HOPS 256
/* Following is paid for in hops, from a credit that each span adds to. */
#define MOST_CREDIT 2000000
#define CREDIT_PER_SPAN 2
#define MOST_PIECES 512
#define MOST_SAMPLES 32
#define SAMPLE_NS MS

/* A thread whose spans have gone. */
struct departed {
    uint64_t serial;
    int64_t end_ns;
    bool stays_apart;
};

struct thread_history {
    struct analysis analysis;
    bool exact;
    struct places places;
    struct chains chains;
    VEC(struct thread_record *) by_slot;
    struct map by_serial;
    size_t active; /* live threads that have FEWEST_EACH or more */
    struct thread_record *first_dead, *last_dead;
    size_t dead_past_spans;
    VEC(struct departed) departed;
    size_t held; /* of those, after the last round */
    int64_t hold_ns;
    const struct past_span *latest;
    int64_t credit;
    uint64_t random;
};

static struct thread_record *record_of(struct thread_history *thread_history,
                                       const struct thread *thread)
{
    struct thread_record **slot = vec_at(&thread_history->by_slot, thread->slot);
    if (!*slot) {
        *slot = map_put(&thread_history->by_serial, thread->serial)->pointer =
            NEW(struct thread_record);
        (*slot)->serial = thread->serial;
    }
    struct thread_record *record = *slot;
    struct identity who = thread_identity(thread);
    if (!record->running || record->program != thread_program(thread) ||
        record->who.pid != who.pid) {
        record->program = thread_program(thread);
        record->running = places_of_thread(&thread_history->places, thread, TERM_RUNNING);
        record->unknown = places_of_thread(&thread_history->places, thread, TERM_UNKNOWN);
    }
    record->who = who;
    return record;
}

static struct past_span *add_past_span(struct thread_history *thread_history,
                                       struct thread_record *record)
{
    size_t capacity = record->capacity;
    if (record->count < capacity)
        return &record->past_spans[record->count++];
    if (capacity < FEWEST_EACH ||
        (capacity < MOST_EACH && 2 * capacity * thread_history->active <= MOST_IN_ALL)) {
        record->capacity = capacity ? 2 * record->capacity : 2;
        record->past_spans =
            memory_resize(record->past_spans, record->capacity, sizeof(struct past_span));
        thread_history->active += record->capacity == FEWEST_EACH;
    } else {
        thread_record_thin_out(record, &thread_history->random);
    }
    return &record->past_spans[record->count++];
}

static struct place *place_of(struct thread_history *thread_history, struct thread_record *record,
                              const struct span *span)
{
    const struct process *process = span->thread->process;
    if (span->term == TERM_RUNNING)
        return record->running;
    if (span->term != TERM_QUEUED)
        return places_of_span(&thread_history->places, span);
    if (!record->queued || record->queued->key.owner != (uintptr_t)record->program ||
        (process && !process->name) || !record->program)
        record->queued = places_of_span(&thread_history->places, span);
    return record->queued;
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct thread_history *thread_history = (struct thread_history *)sink;
    struct thread_record *record = record_of(thread_history, span->thread);
    const struct waker *waker = span->waker;
    struct past_span *past = add_past_span(thread_history, record);
    *past =
        (struct past_span){span->start_ns, span->end_ns, place_of(thread_history, record, span)};
    if (span->term == TERM_BLOCKED) {
        past->stack = span->wait->stack;
        place_learn(past->place, span);
    } else {
        past->cpu = span->cpu;
    }
    if (waker && waker->kind == WOKEN_BY_INTERRUPT) {
        past->interrupt = places_of_interrupt(&thread_history->places, waker->irq);
    } else if (waker && waker->serial) {
        past->waker = waker->serial;
        past->waker_work = waker->work;
    }
    thread_history->latest = past;
    thread_history->credit = min64(MOST_CREDIT, thread_history->credit + CREDIT_PER_SPAN);
    if (!thread_history->exact)
        chains_thin(&thread_history->chains);
}

/* A waker that has been running since the interval began has had no span yet. */
static void on_wakeup(struct sink *sink, const struct queue_event *wakeup)
{
    struct thread_history *thread_history = (struct thread_history *)sink;
    if (wakeup->current)
        record_of(thread_history, wakeup->current);
}

static void free_record(struct thread_record *record)
{
    free(record->past_spans);
    free(record);
}

static void forget_departed(struct thread_history *thread_history)
{
    struct map ended = {0};
    thread_history->held = 0;
    vec_each (thread, &thread_history->departed) {
        if (thread->end_ns > thread_history->hold_ns)
            thread_history->departed.items[thread_history->held++] = *thread;
        else
            map_put(&ended, thread->serial)->number = thread->stays_apart;
    }
    thread_history->departed.count = thread_history->held;
    chains_forget(&thread_history->chains, &ended);
    places_forget(&thread_history->places, &ended);
    map_free(&ended);
}

/* A thread's last act is often to wake another, whose wait is booked only when it runs. */
static void on_done(struct sink *sink, const struct thread *thread)
{
    struct thread_history *thread_history = (struct thread_history *)sink;
    struct thread_record *record = record_of(thread_history, thread);
    thread_history->by_slot.items[thread->slot] = NULL;
    thread_history->active -= record->capacity >= FEWEST_EACH;
    *(thread_history->first_dead ? &thread_history->last_dead->next_dead
                                 : &thread_history->first_dead) = record;
    thread_history->last_dead = record;
    thread_history->dead_past_spans += record->capacity + 2;
    while (thread_history->dead_past_spans > MOST_OF_DEAD &&
           !ledger_is_cutting(thread_history->analysis.context.ledger)) {
        record = thread_history->first_dead;
        thread_history->first_dead = record->next_dead;
        thread_history->dead_past_spans -= record->capacity + 2;
        map_remove(&thread_history->by_serial, record->serial);
        int64_t end_ns = record->count ? record->past_spans[record->count - 1].end_ns : 0;
        vec_push(&thread_history->departed,
                 (struct departed){record->serial, end_ns, record->stays_apart});
        free_record(record);
    }
    if (thread_history->departed.count >= thread_history->held + FORGOTTEN_AT_ONCE)
        forget_departed(thread_history);
}

/* A place that comes again takes the chain back to where it first was. */
static size_t add_step(struct step *steps, size_t count, struct step step)
{
    for (size_t i = 0; i < count; i++)
        if (steps[i].place == step.place)
            return i + 1;
    steps[count] = step;
    return count + 1;
}

/* The chain at one instant, after `steps[0]`. Returns its length. */
static size_t walk(const struct thread_history *thread_history, const struct past_span *past,
                   int64_t time_ns, int64_t *until_ns, struct step steps[CHAIN_MOST_LINKS],
                   int64_t *credit)
{
    struct past_span spare;
    size_t count = 1;
    for (int hops = 0; hops < MOST_HOPS && count < CHAIN_MOST_LINKS; hops++) {
        --*credit;
        if (!past->waker && past->interrupt)
            return add_step(steps, count, (struct step){.place = past->interrupt});
        const struct thread_record *record =
            past->waker ? map_get(&thread_history->by_serial, past->waker) : NULL;
        if (!record)
            break;
        const char *work = past->waker_work;
        past = thread_record_at(record, time_ns, until_ns, &spare);
        count =
            add_step(steps, count, (struct step){past->place, record->serial, &record->who, work});
    }
    return count;
}

void thread_history_follow(struct thread_history *thread_history, const struct step *first,
                           const struct past_span *past, int64_t from_ns, int64_t to_ns, int64_t ns,
                           struct link *root)
{
    struct step steps[CHAIN_MOST_LINKS];
    steps[0] = *first;
    int64_t time_ns = from_ns;
    for (int pieces = 0; time_ns < to_ns && (thread_history->exact ||
                                             (thread_history->credit > 0 && pieces < MOST_PIECES));
         pieces++) {
        int64_t until_ns = to_ns;
        size_t count =
            walk(thread_history, past, time_ns, &until_ns, steps, &thread_history->credit);
        int64_t part_ns = ns == to_ns - time_ns ? until_ns - time_ns
                          : until_ns == to_ns
                              ? ns
                              : (int64_t)((double)ns * ratio(until_ns - time_ns, to_ns - time_ns));
        chains_add(&thread_history->chains, root, steps, count, part_ns);
        ns -= part_ns;
        time_ns = until_ns;
    }
    /* One instant at random in each equal part of the rest. */
    for (int64_t left = min64(MOST_SAMPLES, 1 + (to_ns - time_ns) / SAMPLE_NS); time_ns < to_ns;
         left--) {
        int64_t step_ns = (to_ns - time_ns) / left;
        int64_t until_ns = to_ns;
        size_t count =
            walk(thread_history, past, time_ns + random_below(&thread_history->random, step_ns),
                 &until_ns, steps, &thread_history->credit);
        chains_add(&thread_history->chains, root, steps, count, ns / left);
        ns -= ns / left;
        time_ns += step_ns;
    }
    thread_history->credit = max64(thread_history->credit, -MOST_PIECES);
}

struct past_span thread_history_at(const struct thread_history *thread_history, uint64_t serial,
                                   int64_t time_ns, int64_t *until_ns)
{
    struct past_span spare;
    return *thread_record_at(map_get(&thread_history->by_serial, serial), time_ns, until_ns,
                             &spare);
}

size_t thread_history_chain(const struct thread_history *thread_history,
                            const struct past_span *past, int64_t time_ns, int64_t *until_ns,
                            struct step steps[CHAIN_MOST_LINKS])
{
    return walk(thread_history, past, time_ns, until_ns, steps, &(int64_t){0});
}

const struct identity *thread_history_who(const struct thread_history *thread_history,
                                          uint64_t serial)
{
    const struct thread_record *record = map_get(&thread_history->by_serial, serial);
    return record ? &record->who : NULL;
}

const struct past_span *thread_history_latest(const struct thread_history *thread_history)
{
    return thread_history->latest;
}

struct place *thread_history_place(struct thread_history *thread_history, const struct span *span)
{
    return places_of_span(&thread_history->places, span);
}

struct chains *thread_history_chains(struct thread_history *thread_history)
{
    return &thread_history->chains;
}

void thread_history_keep_apart(struct thread_history *thread_history, uint64_t serial)
{
    struct thread_record *record = map_get(&thread_history->by_serial, serial);
    if (record)
        record->stays_apart = true;
}

void thread_history_hold(struct thread_history *thread_history, int64_t time_ns)
{
    thread_history->hold_ns = time_ns;
}

void thread_history_forget(struct thread_history *thread_history)
{
    map_each (entry, &thread_history->by_serial)
        free_record(entry->pointer);
    map_free(&thread_history->by_serial);
    vec_free(&thread_history->by_slot);
    vec_free(&thread_history->departed);
    chains_finish(&thread_history->chains);
}

static void release(struct analysis *analysis)
{
    struct thread_history *thread_history = (struct thread_history *)analysis;
    thread_history_forget(thread_history);
    chains_free(&thread_history->chains);
    places_free(&thread_history->places);
}

struct thread_history *thread_history_create(const struct analysis_context *context, bool exact)
{
    static const struct analysis prototype = {
        .sink = {.thread_span = on_span, .wakeup = on_wakeup, .thread_done = on_done},
        .release = release,
    };
    struct thread_history *thread_history =
        analysis_create(sizeof(*thread_history), &prototype, context);
    thread_history->exact = exact;
    thread_history->hold_ns = INT64_MAX;
    thread_history->credit = MOST_CREDIT;
    return thread_history;
}

void thread_history_destroy(struct thread_history *thread_history)
{
    analysis_destroy((struct analysis *)thread_history);
}
