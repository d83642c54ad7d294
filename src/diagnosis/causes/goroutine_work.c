/* Finds those for whom a queue of goroutines waits, and what they do. */
#include <math.h>

#include "diagnosis/causes/goroutines.h"
#include "diagnosis/policy.h"

/* A pool may have a method that takes from it, whose caller does the work. */
#define GATE_USERS_FRAMES 2

/* It is in a function in which the queue's goroutines wait, at a later line. */
static bool is_further_on(const struct goroutine_fault *fault, const struct stack *stack)
{
    vec_each (waiters, &fault->waiters) {
        const struct frame *wait = fault->gate ? fault->gate : known_users_frame((*waiters)->stack);
        stack_each (frame, wait ? stack : NULL)
            if (frame->symbol == wait->symbol && frame->line > wait->line)
                return true;
    }
    return false;
}

/* It is of a goroutine that was started for another job than the queue's. */
static bool is_anothers(const struct goroutine_fault *fault, const struct stack *stack)
{
    const char *function = known_outermost_function(stack);
    vec_each (waiters, &fault->waiters)
        if (known_outermost_function((*waiters)->stack) == function)
            return false;
    return function;
}

typedef bool stack_test(const struct goroutine_fault *fault, const struct stack *stack);

static void add_parked(const struct goroutine_fault *fault, bool further_on,
                       struct goroutine_work *work, double *most)
{
    vec_each (sum, &fault->process->sums) {
        bool serves = sum->object == (int64_t)fault->queue->key && sum->ended &&
                      is_anothers(fault, sum->stack);
        if (goroutine_queue_key(sum) == fault->queue->key || sum->state == GOROUTINE_RUNNABLE ||
            !(further_on ? is_further_on(fault, sum->stack) : serves))
            continue;
        /* A worker is known to hold the channel only from the second reading on. */
        int64_t ns = 0;
        vec_each (other, &fault->process->sums)
            if (other == sum || (!further_on && !other->object && other->stack == sum->stack &&
                                 other->state == sum->state))
                goroutine_add_ns(&ns, other == sum ? other->ns : min64(other->ns, sum->ns));
        double count = goroutine_average(fault->process, ns);
        work->waiting += count;
        if (count > *most) {
            *most = count;
            work->sum = sum;
            work->stack = sum->stack;
        }
    }
}

/* A goroutine that computes, or is in a system call, has a thread. */
static void add_threads(const struct diagnosis_input *input, const struct goroutine_fault *fault,
                        stack_test *test, struct goroutine_work *work, double *most)
{
    struct map site_ns = {0};
    vec_each (thread, &input->activity->threads) {
        if (thread->process.serial != fault->thread->process.serial)
            continue;
        map_each (entry, &thread->samples.weights) {
            if (!test(fault, samples_stack(entry)))
                continue;
            double share = (double)entry->number / thread->samples.weight;
            work->running += share * ratio(thread->on_cpu_ns, input->wall_ns);
            samples_take(&work->samples, &thread->samples, entry);
        }
        vec_each (visit, &thread->visits) {
            const struct wait_site *site = graph_site(input->graph, visit->place);
            /* That a goroutine has another job is too little to make it a worker. */
            bool is_rare = test == is_anothers && site->count < LEAST_REPEATS;
            if (!visit->count || is_rare || !test(fault, site->example.stack))
                continue;
            work->waiting += ratio(visit->ns, input->wall_ns);
            double count =
                ratio(map_put(&site_ns, (uintptr_t)site)->number += visit->ns, input->wall_ns);
            if (count > *most) {
                *most = count;
                work->sum = NULL;
                work->site = site;
                work->stack = site->example.stack;
            }
        }
    }
    map_free(&site_ns);
}

static struct goroutine_work find_work(const struct diagnosis_input *input,
                                       const struct goroutine_fault *fault, bool further_on)
{
    struct goroutine_work work = {.is_further_on = further_on};
    double most = 0;
    add_parked(fault, further_on, &work, &most);
    if (further_on || work.waiting < HALF)
        add_threads(input, fault, further_on ? is_further_on : is_anothers, &work, &most);
    work.stack = work.waiting > work.running ? work.stack : NULL;
    return work;
}

static bool is_told(const struct goroutine_work *work)
{
    return work->waiting + work->running >= A_PART;
}

static void forget_work(struct goroutine_fault *fault)
{
    samples_free(&fault->work.samples);
    fault->work = (struct goroutine_work){0};
}

/* Where more than one goroutine is past the wait for a mutex, they have let go of it again. Those
 * that are let through in batches may be only one on average. */
static bool may_hold_mutex(const struct goroutine_process *process,
                           const struct goroutine_work *work)
{
    return is_told(work) && work->waiting + work->running <= 1 + A_PART &&
           (!work->sum || goroutines_at_once(process, work->sum) < 1 + HALF);
}

void goroutines_find_holder(const struct diagnosis_input *input, struct goroutine_fault *fault)
{
    double most = 0;
    for (size_t i = 0; i < fault->waiters.count && i < GOROUTINES_MOST_JUDGED; i++) {
        struct goroutine_fault one = *fault;
        one.waiters.items += i;
        one.waiters.count = 1;
        one.work = find_work(input, &one, true);
        double count = one.work.waiting + one.work.running;
        if (!may_hold_mutex(fault->process, &one.work) || count <= most) {
            forget_work(&one);
            continue;
        }
        forget_work(fault);
        fault->work = one.work;
        most = count;
    }
}

/* Those who have a place in a pool are past the wait in one of its callers: the innermost, since
 * further out they may have given it back. */
static void find_borrowers(const struct diagnosis_input *input, struct goroutine_fault *fault)
{
    int users_frames = 0;
    stack_each (frame, main_waiters(fault)->stack) {
        if (!frame->symbol || after_prefix(frame->symbol, "runtime."))
            continue;
        fault->gate = frame;
        fault->work = find_work(input, fault, true);
        if (is_told(&fault->work))
            return;
        forget_work(fault);
        users_frames += known_is_users(frame);
        if (users_frames == GATE_USERS_FRAMES)
            return;
    }
}

/* A channel may also be a semaphore, whose senders go on to do the work themselves. */
void goroutines_find_workers(const struct diagnosis_input *input, struct goroutine_fault *fault)
{
    if (main_waiters(fault)->state != GOROUTINE_SEND) {
        find_borrowers(input, fault);
        return;
    }
    struct goroutine_work own = find_work(input, fault, true),
                          others = find_work(input, fault, false);
    bool is_own = !others.sum && is_told(&own);
    fault->work = is_own ? own : others;
    samples_free(is_own ? &others.samples : &own.samples);
    if (!is_told(&fault->work))
        forget_work(fault);
}

/* It is the user's, and has not come by the function in which the queue's goroutines wait. */
static bool is_elsewhere(const struct goroutine_fault *fault, const struct stack *stack)
{
    stack_each (frame, stack)
        if (frame->symbol == fault->gate->symbol)
            return false;
    return known_users_frame(stack);
}

/* If no others go on, only the receivers themselves can be the senders. */
static bool do_others_go_on(const struct diagnosis_input *input,
                            const struct goroutine_fault *fault)
{
    vec_each (sum, &fault->process->sums)
        if (sum->ended && sum->state != GOROUTINE_RUNNABLE && is_elsewhere(fault, sum->stack))
            return true;
    struct goroutine_work work = {0};
    double most = 0;
    add_threads(input, fault, is_elsewhere, &work, &most);
    samples_free(&work.samples);
    return work.waiting + work.running >= A_LITTLE;
}

/* A worker's loop is mostly in the function that it was started with. */
static bool is_amid_work(const struct goroutine_fault *fault)
{
    bool is_caller = false;
    stack_each (frame, main_waiters(fault)->stack) {
        if (is_caller && known_is_users(frame) && !known_is_go_wrapper(frame))
            return true;
        is_caller |= frame == fault->gate;
    }
    return false;
}

/* Idle workers wait at a receive too, while others of them are past it. A steady load even keeps
 * their number the same, and any one of the further signs may be chance. */
bool goroutines_await_tokens(const struct diagnosis_input *input, struct goroutine_fault *fault)
{
    const struct goroutine_sum *waiters = main_waiters(fault);
    const struct goroutine_work *work = &fault->work;
    if (known_receives_until_closed(waiters->stack))
        return false;
    goroutines_find_workers(input, fault);
    double past = work->waiting + work->running, capacity = (double)waiters->capacity;
    int64_t steady = work->sum ? goroutine_steady_count(fault->process, &work->sum->count) : 0;
    bool is_never_free =
        past >= MOST && (steady || goroutine_steady_count(fault->process, &fault->queue->count));
    bool are_all_taken =
        (steady && steady == waiters->capacity) || fabs(past - capacity) <= A_LITTLE * capacity;
    return is_never_free &&
           are_all_taken + is_amid_work(fault) + !do_others_go_on(input, fault) >= 2;
}
