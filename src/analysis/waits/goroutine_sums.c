#include "analysis/waits/goroutine_sums.h"

/* Past this many sums, new objects are not told apart. A server has channels for each request. */
#define MOST_SUMS 50000

static uint64_t key_of(const struct goroutine_sum *sum)
{
    return map_pair(map_pair((uintptr_t)sum->stack, sum->state), (uint64_t)sum->object);
}

uint64_t goroutine_queue_key(const struct goroutine_sum *sum)
{
    if (sum->state == GOROUTINE_MUTEX || sum->state == GOROUTINE_SEND ||
        (sum->state == GOROUTINE_POOL && sum->object))
        return (uint64_t)sum->object;
    /* The library's function stands for its pool, and the line of a receive for its channel. */
    stack_each (frame, sum->state == GOROUTINE_POOL || goroutine_receives(sum) ? sum->stack : NULL)
        if (frame->symbol && !after_prefix(frame->symbol, "runtime."))
            return map_pair((uintptr_t)frame->symbol,
                            goroutine_receives(sum) ? (uint64_t)frame->line : 0);
    return 0;
}

static int64_t readings_with(const struct goroutine_process *process,
                             const struct goroutine_count *count, int64_t number)
{
    const struct map_entry *entry =
        map_find(&process->alike, map_pair(count->key, (uint64_t)number));
    return (entry ? entry->number : 0) + (number == count->now);
}

static int64_t commonest(const struct goroutine_process *process,
                         const struct goroutine_count *count)
{
    return readings_with(process, count, count->now) > readings_with(process, count, count->usual)
               ? count->now
               : count->usual;
}

static void add_count(struct goroutine_process *process, struct goroutine_count *count,
                      uint64_t key, int64_t more)
{
    if (count->now && count->reading != process->readings) {
        count->usual = commonest(process, count);
        map_put(&process->alike, map_pair(key, (uint64_t)count->now))->number++;
        count->now = 0;
    }
    count->key = key;
    count->reading = process->readings;
    count->now += more;
}

/* A reading takes time, so some are off by those that moved meanwhile. */
int64_t goroutine_steady_count(const struct goroutine_process *process,
                               const struct goroutine_count *count)
{
    int64_t number = commonest(process, count);
    return 3 * readings_with(process, count, number) >= 2 * process->readings ? number : 0;
}

static void note_queue(struct goroutine_process *process, uint64_t key,
                       const struct goroutine_sample *sample)
{
    struct goroutine_queue *queue =
        vec_at(&process->queues, map_index(&process->queue_numbers, key, process->queues.count));
    queue->key = key;
    queue->first_ns = queue->readings ? queue->first_ns : sample->time_ns - process->span_ns;
    queue->last_ns = sample->time_ns;
    queue->readings += queue->count.reading != process->readings;
    add_count(process, &queue->count, key, sample->count);
}

static void add_waiters(struct goroutine_process *process, const struct goroutine_sample *sample)
{
    bool is_at_buffer = sample->flags & GOROUTINES_AT_BUFFER;
    struct goroutine_sum like = {sample->stack, sample->flags & GOROUTINE_STATE_MASK,
                                 is_at_buffer ? 0 : sample->value};
    like.state = like.state < GOROUTINE_STATES ? like.state : GOROUTINE_OTHER;
    if (process->sums.count >= MOST_SUMS && !map_find(&process->sum_numbers, key_of(&like)))
        like.object = 0;
    struct goroutine_sum *sum = vec_at(
        &process->sums, map_index(&process->sum_numbers, key_of(&like), process->sums.count));
    *sum = sum->stack ? *sum : like;
    if (sample->flags & GOROUTINES_HAVE_GONE_ON) {
        sum->ended += sample->count;
        return;
    }
    goroutine_add_ns(&sum->ns,
                     min64(process->span_ns, EVENT_MAX_TIME_NS / sample->count) * sample->count);
    sum->capacity = is_at_buffer ? sample->value : sum->capacity;
    sum->found_ns += sum->count.reading != process->readings ? process->span_ns : 0;
    process->stride = process->stride ? min64(process->stride, sample->count) : sample->count;
    add_count(process, &sum->count, key_of(sum), sample->count);
    if (goroutine_queue_key(sum))
        note_queue(process, goroutine_queue_key(sum), sample);
}

void goroutine_sums_add(struct goroutine_sums *sums, const struct analysis_context *context,
                        const struct goroutine_sample *sample)
{
    const struct thread *thread = sample->thread;
    if (!scope_has_thread(context->scope, thread))
        return;
    struct goroutine_process *process =
        vec_at(&sums->processes,
               map_index(&sums->numbers, thread->process->serial, sums->processes.count));
    process->who = thread_identity(thread);
    process->who.comm = thread_program(thread);
    process->serial = thread->serial;
    if (sample->flags == GOROUTINES_READING) {
        process->span_ns = max64(
            0, min64(sample->value, sample->time_ns - context->start_ns - process->covered_ns));
        process->covered_ns += process->span_ns;
        process->readings++;
    } else if (process->readings && sample->stack && sample->count > 0) {
        add_waiters(process, sample);
    }
}

void goroutine_sums_free(struct goroutine_sums *sums)
{
    vec_each (process, &sums->processes) {
        vec_free(&process->sums);
        vec_free(&process->queues);
        map_free(&process->sum_numbers);
        map_free(&process->queue_numbers);
        map_free(&process->alike);
    }
    vec_free(&sums->processes);
    map_free(&sums->numbers);
}

const char *goroutine_state_name(enum goroutine_state state)
{
    static const char *const names[GOROUTINE_STATES] = {
        "other", "runnable", "mutex", "send",      "receive",   "select",
        "sleep", "net",      "gc",    "waitgroup", "condition", "pool"};
    return names[state];
}
