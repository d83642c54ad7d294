#include "capture/readers/readers.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/readers/backlog.h"
#include "capture/readers/cpu_groups.h"

/* To copy less takes no longer than to wake a thread. */
#define WORTH_A_THREAD_BYTES ((size_t)32 << 10)

/* Each has a block of its own, and they share only the spools' budget. */
struct reader {
    struct readers *all;
    pthread_t thread;
    int timer; /* which it sleeps on; -1 without a thread */
    struct backlog backlog;
    int64_t decoded_ns; /* these two are the owner's */
    bool was_busy;

    pthread_mutex_t lock; /* for its CPUs' rings, and all that follows */
    id_list cpus;
    struct chunk chunk;
    size_t last_bytes; /* of the chunk before */
    int64_t drained_ns, end_ns;
    bool is_stopping;
    int64_t failed_ns; /* or 0 */
    struct error failure;
};

struct readers {
    VEC(struct reader *) each;
    VEC(struct reader *) by_cpu;
    struct rings sets[RING_SETS];
    struct readers_room room;
    struct spool_budget budget;
    int64_t patience_ns;
    bool is_broken; /* a chunk could not be read back */
    struct error breakage;
};

struct readers *readers_create(const proc_cpu_list *online, size_t count)
{
    struct readers *readers = NEW(struct readers);
    cpu_group_list groups = cpu_groups_make(online, count);
    vec_each (cpus, &groups) {
        struct reader *reader = NEW(struct reader);
        *reader = (struct reader){readers, .timer = -1, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .cpus = *cpus, .end_ns = INT64_MAX};
        backlog_init(&reader->backlog, &readers->budget);
        vec_push(&readers->each, reader);
        vec_each (cpu, cpus)
            *vec_at(&readers->by_cpu, *cpu) = reader;
    }
    vec_free(&groups);
    return readers;
}

void readers_destroy(struct readers *readers)
{
    if (!readers)
        return;
    readers_stop(readers);
    vec_each (reader, &readers->each) {
        backlog_free(&(*reader)->backlog);
        vec_free(&(*reader)->cpus);
        vec_free(&(*reader)->chunk.data);
        free(*reader);
    }
    vec_free(&readers->each);
    vec_free(&readers->by_cpu);
    free(readers);
}

static struct chunk *aim(struct reader *reader, enum ring_set set, int cpu)
{
    reader->chunk.piece = (struct piece){.cpu = (uint16_t)cpu, .ring_set = (uint8_t)set};
    return &reader->chunk;
}

/* With its lock held. */
static void drain(struct reader *reader)
{
    const struct rings *sets = reader->all->sets;
    int64_t begun_ns = units_now_ns();
    bool is_complete = true;
    vec_reserve(&reader->chunk.data, reader->last_bytes + reader->last_bytes / 4);
    vec_each (cpu, &reader->cpus)
        for (enum ring_set set = 0; set < RING_SETS; set++)
            if (sets[set].drain)
                is_complete &= sets[set].drain(sets[set].context, *cpu, aim(reader, set, *cpu));
    if (is_complete)
        reader->drained_ns = begun_ns - READERS_SLACK_NS;
    reader->last_bytes = reader->chunk.data.count;
    backlog_push(&reader->backlog, reader->chunk.data, reader->drained_ns);
    reader->chunk.data = (bytes){0};
}

/* With its lock held. */
static bool is_out_of_memory(struct reader *reader)
{
    return backlog_memory_bytes(&reader->backlog) >
           reader->all->room.memory_bytes * reader->cpus.count;
}

/* False when it is to end. The disk may be slow, so the rings are not locked for that. */
static bool take_turn(struct reader *reader)
{
    pthread_mutex_lock(&reader->lock);
    bool may_spill = reader->all->room.spool_bytes && !reader->failed_ns;
    bool goes_on = !reader->is_stopping;
    bool drains =
        goes_on && reader->drained_ns <= reader->end_ns && (may_spill || !is_out_of_memory(reader));
    if (drains)
        drain(reader);
    bool spills = drains && may_spill && is_out_of_memory(reader);
    pthread_mutex_unlock(&reader->lock);

    struct error error;
    if (spills && !backlog_spill(&reader->backlog, &error)) {
        pthread_mutex_lock(&reader->lock);
        reader->failed_ns = max64(1, reader->drained_ns);
        reader->failure = error;
        pthread_mutex_unlock(&reader->lock);
    }
    return goes_on;
}

static void *run(void *argument)
{
    struct reader *reader = argument;
    pthread_mutex_lock(&reader->lock);
    if (reader->all->each.count > 1)
        cpu_groups_enter(&reader->cpus);
    pthread_mutex_unlock(&reader->lock);
    for (uint64_t expiries; read(reader->timer, &expiries, sizeof(expiries)) && take_turn(reader);)
        continue;
    return NULL;
}

static void set_timer(const struct reader *reader, int64_t first_ns)
{
    struct itimerspec times = {units_timespec(reader->all->patience_ns), units_timespec(first_ns)};
    if (reader->timer >= 0)
        timerfd_settime(reader->timer, TFD_TIMER_ABSTIME, &times, NULL);
}

static void wake(const struct reader *reader)
{
    set_timer(reader, 1);
}

/* A child that is forked while a reader allocates may find the allocator locked for good. */
static struct readers *running;

static void before_fork(void)
{
    if (running)
        readers_hold(running);
}

static void after_fork(void)
{
    if (running)
        readers_release(running);
}

static void in_child(void)
{
    running = NULL;
}

static void guard_forks(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
}

void readers_start(struct readers *readers, struct readers_room room, int64_t patience_ns)
{
    readers->room = room;
    readers->patience_ns = patience_ns;
    readers->budget.most_bytes = room.spool_bytes;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    running = readers;
    vec_each (each, &readers->each) {
        struct reader *reader = *each;
        reader->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
        if (reader->timer >= 0 && !parallel_start(&reader->thread, run, reader)) {
            close(reader->timer);
            reader->timer = -1;
        }
    }
    readers_expect(readers, units_now_ns() + patience_ns);
}

void readers_set_patience(struct readers *readers, int64_t patience_ns)
{
    readers->patience_ns = patience_ns;
}

void readers_stop(struct readers *readers)
{
    running = running == readers ? NULL : running;
    vec_each (each, &readers->each) {
        struct reader *reader = *each;
        if (reader->timer < 0)
            continue;
        pthread_mutex_lock(&reader->lock);
        reader->is_stopping = true;
        pthread_mutex_unlock(&reader->lock);
        wake(reader);
        pthread_join(reader->thread, NULL);
        close(reader->timer);
        reader->timer = -1;
    }
}

void readers_hold(struct readers *readers)
{
    vec_each (reader, &readers->each)
        pthread_mutex_lock(&(*reader)->lock);
}

void readers_release(struct readers *readers)
{
    vec_each (reader, &readers->each)
        pthread_mutex_unlock(&(*reader)->lock);
}

void readers_attach(struct readers *readers, enum ring_set set, struct rings rings)
{
    readers->sets[set] = rings;
}

static struct reader *reader_of(struct readers *readers, int cpu)
{
    struct reader **reader = vec_at(&readers->by_cpu, cpu);
    if (!*reader) {
        *reader = readers->each.items[(size_t)cpu % readers->each.count];
        vec_push(&(*reader)->cpus, cpu);
    }
    return *reader;
}

void readers_cover(struct readers *readers, int cpu)
{
    reader_of(readers, cpu);
}

struct chunk *readers_chunk(struct readers *readers, enum ring_set set, int cpu)
{
    return aim(reader_of(readers, cpu), set, cpu);
}

bool readers_go_near(struct readers *readers, int cpu, cpu_mask before)
{
    bool moves = readers->each.count > 1 && sched_getaffinity(0, sizeof(cpu_mask), before) == 0;
    if (moves)
        cpu_groups_enter(&reader_of(readers, cpu)->cpus);
    return moves;
}

/* A reader may be kept from its CPUs, so the owner does whatever is not done when it gets there. */
bool readers_drain(struct readers *readers)
{
    int64_t wanted_ns = units_now_ns() - READERS_SLACK_NS;
    bool is_complete = true;
    for (size_t i = 0; readers->each.count > 1 && i < readers->each.count; i++)
        if (readers->each.items[i]->was_busy)
            wake(readers->each.items[i]);
    vec_each (each, &readers->each) {
        struct reader *reader = *each;
        pthread_mutex_lock(&reader->lock);
        if (reader->drained_ns < wanted_ns)
            drain(reader);
        is_complete &= reader->drained_ns >= wanted_ns;
        reader->was_busy = reader->last_bytes >= WORTH_A_THREAD_BYTES;
        pthread_mutex_unlock(&reader->lock);
    }
    readers_expect(readers, wanted_ns + readers->patience_ns);
    return is_complete;
}

void readers_expect(struct readers *readers, int64_t time_ns)
{
    vec_each (reader, &readers->each)
        set_timer(*reader, time_ns + readers->patience_ns / 2);
}

void readers_set_end(struct readers *readers, int64_t end_ns)
{
    readers_hold(readers);
    vec_each (reader, &readers->each)
        (*reader)->end_ns = end_ns;
    readers_release(readers);
}

int64_t readers_drained_ns(struct readers *readers)
{
    int64_t drained_ns = INT64_MAX;
    readers_hold(readers);
    vec_each (reader, &readers->each)
        drained_ns = min64(drained_ns, (*reader)->drained_ns);
    readers_release(readers);
    return drained_ns;
}

static struct reader *furthest_behind(const struct readers *readers)
{
    struct reader *found = readers->each.items[0];
    vec_each (reader, &readers->each)
        found = (*reader)->decoded_ns < found->decoded_ns ? *reader : found;
    return found;
}

int64_t readers_decoded_ns(const struct readers *readers)
{
    return furthest_behind(readers)->decoded_ns;
}

bool readers_have_more(struct readers *readers)
{
    return !backlog_is_empty(&furthest_behind(readers)->backlog);
}

static bool decode_chunk(struct reader *reader, struct error *error)
{
    bytes data = {0};
    bool is_read = backlog_take(&reader->backlog, &data, &reader->decoded_ns, error);
    for (size_t at = 0; is_read && at < data.count;) {
        struct piece *piece = (void *)(data.items + at);
        const struct rings *rings = &reader->all->sets[piece->ring_set];
        at += piece_stride(piece->size);
        if (rings->decode)
            rings->decode(rings->context, piece);
    }
    vec_free(&data);
    return is_read;
}

bool readers_decode(struct readers *readers, struct error *error)
{
    int64_t before_ns = readers_decoded_ns(readers);
    while (!readers->is_broken && readers_decoded_ns(readers) == before_ns &&
           readers_have_more(readers))
        readers->is_broken = !decode_chunk(furthest_behind(readers), &readers->breakage);
    if (readers->is_broken)
        *error = readers->breakage;
    return !readers->is_broken;
}

int64_t readers_take_failure(struct readers *readers, struct error *error)
{
    int64_t failed_ns = INT64_MAX;
    vec_each (each, &readers->each) {
        struct reader *reader = *each;
        if (reader->failed_ns && reader->failed_ns < failed_ns) {
            failed_ns = reader->failed_ns;
            *error = reader->failure;
        }
        reader->failed_ns = 0;
    }
    return failed_ns;
}
