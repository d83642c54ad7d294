#include "diagnosis/causes/goroutines.h"

#include "diagnosis/policy.h"
#include "report/waits.h"

/* So many readings may find a brief queue by chance. */
#define CHANCE_READINGS 2
/* Of a process's queues, and of the places that wait in one. */
#define MOST_JUDGED 8

static const struct goroutine_sum *main_waiters(const struct goroutine_fault *fault)
{
    return fault->waiters.items[0];
}

/* It is in a function in which the queue's goroutines wait, at a later line. */
static bool is_further_on(const struct goroutine_fault *fault, const struct stack *stack)
{
    vec_each (waiters, &fault->waiters) {
        const struct frame *wait = known_users_frame((*waiters)->stack);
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
            if (!visit->count || !test(fault, site->example.stack))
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

/* Where more than one goroutine is past the wait for a mutex, they have let go of it again. */
static void find_holder(const struct diagnosis_input *input, struct goroutine_fault *fault)
{
    double most = 0;
    for (size_t i = 0; i < fault->waiters.count && i < MOST_JUDGED; i++) {
        struct goroutine_fault one = *fault;
        one.waiters.items += i;
        one.waiters.count = 1;
        one.work = find_work(input, &one, true);
        double count = one.work.waiting + one.work.running;
        if (!is_told(&one.work) || count > 1 + A_PART || count <= most) {
            forget_work(&one);
            continue;
        }
        forget_work(fault);
        fault->work = one.work;
        most = count;
    }
}

/* A channel may also be a semaphore, whose senders go on to do the work themselves. */
static void find_workers(const struct diagnosis_input *input, struct goroutine_fault *fault)
{
    struct goroutine_work own = find_work(input, fault, true),
                          others = find_work(input, fault, false);
    bool is_own = main_waiters(fault)->state == GOROUTINE_POOL || (!others.sum && is_told(&own));
    fault->work = is_own ? own : others;
    samples_free(is_own ? &others.samples : &own.samples);
    if (!is_told(&fault->work))
        forget_work(fault);
}

static double runnable_in(const struct goroutine_process *process)
{
    double count = 0;
    vec_each (sum, &process->sums)
        count += sum->state == GOROUTINE_RUNNABLE ? goroutine_average(process, sum->ns) : 0;
    return count;
}

/* Some daemons park a goroutine on a mutex for good, and senders are often left behind. */
static enum severity judge_unended(const struct diagnosis_input *input,
                                   const struct goroutine_fault *fault, double count)
{
    bool is_asked = input_is_narrowed(input),
         is_lock = main_waiters(fault)->state == GOROUTINE_MUTEX;
    if (fault->queue->last_reading != fault->process->readings ||
        (count < 2 && !(is_asked && is_lock)))
        return SEVERITY_NONE;
    return is_lock ? SEVERITY_WARNING : is_asked ? SEVERITY_INFO : SEVERITY_NONE;
}

static enum severity judge(const struct diagnosis_input *input, struct goroutine_fault *fault)
{
    double count = goroutine_average(fault->process, fault->ns);
    bool is_lock = main_waiters(fault)->state == GOROUTINE_MUTEX;
    bool are_cpus_full = input_idle_cpus(input, fault->thread->affinity) < HALF;
    fault->cause = !fault->ended ? LOSS_STUCK : is_lock ? LOSS_LOCK : LOSS_BOTTLENECK;
    enum severity severity = policy_judge_goroutines(
        fault->cause, count, ratio(fault->thread->role->program->on_cpu_ns, input->wall_ns));
    if (severity == SEVERITY_NONE)
        return severity;
    if (is_lock)
        find_holder(input, fault);
    else
        find_workers(input, fault);
    if (fault->cause == LOSS_STUCK)
        return judge_unended(input, fault, count);
    /* Those who get it sooner would only wait for a CPU instead. */
    if (is_lock)
        return are_cpus_full && runnable_in(fault->process) > count ? SEVERITY_NONE : severity;
    const struct goroutine_work *work = &fault->work;
    if (!work->stack && work->running >= 1 + HALF && are_cpus_full)
        return SEVERITY_NONE;
    if (count >= 1 + HALF)
        return severity;
    /* One sender may just be ahead, as a source of serial numbers or of tokens is. */
    bool is_at_work =
        work->stack ? work->site || work->sum->state == GOROUTINE_SLEEP : work->running >= HALF;
    return is_at_work ? severity : work->stack ? SEVERITY_INFO : SEVERITY_NONE;
}

static int compare_sums(const void *left, const void *right)
{
    const struct goroutine_sum *a = *(const struct goroutine_sum *const *)left;
    const struct goroutine_sum *b = *(const struct goroutine_sum *const *)right;
    return a->ns != b->ns ? compare64(b->ns, a->ns) : stack_compare(a->stack, b->stack);
}

static int compare_faults(const void *left, const void *right)
{
    const struct goroutine_fault *a = left, *b = right;
    int order = compare64(b->severity, a->severity);
    order = order ? order : !a->ended - !b->ended;
    order = order ? order : compare64(b->ns, a->ns);
    return order ? order : compare_sums(a->waiters.items, b->waiters.items);
}

static void free_fault(struct goroutine_fault *fault)
{
    vec_free(&fault->waiters);
    samples_free(&fault->work.samples);
}

/* The queues that enough readings have found, the longest first. */
static void list_queues(const struct goroutine_process *process,
                        const struct thread_activity *thread, goroutine_faults *queues)
{
    struct map numbers = {0};
    vec_each (sum, &process->sums) {
        const struct map_entry *entry = map_find(&process->queue_numbers, goroutine_queue_key(sum));
        const struct goroutine_queue *queue =
            entry ? &process->queues.items[entry->number - 1] : NULL;
        if (!queue || ratio(queue->readings - CHANCE_READINGS, process->readings) < A_PART)
            continue;
        struct goroutine_fault *fault =
            vec_at(queues, map_index(&numbers, queue->key, queues->count));
        fault->process = process;
        fault->thread = thread;
        fault->queue = queue;
        fault->ended += sum->ended;
        goroutine_add_ns(&fault->ns, sum->ns);
        vec_push(&fault->waiters, sum);
    }
    vec_each (fault, queues)
        vec_sort(&fault->waiters, compare_sums);
    vec_sort(queues, compare_faults);
    map_free(&numbers);
}

/* A stage whose own work is unknown mostly waits in the next queue. */
static void find_in(const struct diagnosis_input *input, const struct goroutine_process *process,
                    const struct thread_activity *thread, goroutine_faults *faults)
{
    goroutine_faults queues = {0};
    bool has_root = false;
    list_queues(process, thread, &queues);
    vec_each (fault, &queues) {
        fault->severity = fault < queues.items + MOST_JUDGED ? judge(input, fault) : SEVERITY_NONE;
        has_root |= fault->severity >= SEVERITY_WARNING &&
                    (fault->cause != LOSS_BOTTLENECK || fault->work.sum);
    }
    vec_each (fault, &queues) {
        bool is_behind = has_root && fault->cause == LOSS_BOTTLENECK && !fault->work.sum;
        if (fault->severity == SEVERITY_NONE || is_behind)
            free_fault(fault);
        else
            vec_push(faults, *fault);
    }
    vec_free(&queues);
}

void goroutine_faults_find(const struct diagnosis_input *input, goroutine_faults *faults)
{
    vec_each (process, &waits_goroutines(input->waits)->processes) {
        const struct thread_activity *thread = graph_thread(input->graph, process->serial);
        if (thread)
            find_in(input, process, thread, faults);
    }
    vec_sort(faults, compare_faults);
    vec_each (process, &waits_goroutines(input->waits)->processes) {
        struct goroutine_fault fault = {.process = process,
                                        .thread = graph_thread(input->graph, process->serial)};
        if (fault.thread && full_goroutine_find(input, &fault))
            vec_push(faults, fault);
    }
}

void goroutine_faults_free(goroutine_faults *faults)
{
    vec_each (fault, faults)
        free_fault(fault);
    vec_free(faults);
}

bool goroutines_run_on(const struct graph *graph, const struct thread_activity *thread)
{
    vec_each (visit, &thread->visits)
        if (known_is_go(graph_site(graph, visit->place)->example.stack))
            return true;
    map_each (entry, &thread->samples.weights)
        if (known_is_go(samples_stack(entry)))
            return true;
    return false;
}

bool goroutines_are_unseen(const struct diagnosis_input *input, const struct program *program)
{
    vec_each (process, &waits_goroutines(input->waits)->processes)
        if (process->who.pid == program->first->who.pid)
            return false;
    return goroutines_run_on(input->graph, program->first);
}
