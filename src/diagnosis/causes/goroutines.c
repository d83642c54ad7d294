#include "diagnosis/causes/goroutines.h"

#include "diagnosis/policy.h"
#include "report/waits.h"

/* So many readings may find a brief queue by chance. */
#define CHANCE_READINGS 2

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
    if (fault->queue->count.reading != fault->process->readings ||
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
        goroutines_find_holder(input, fault);
    else if (!goroutine_receives(main_waiters(fault)))
        goroutines_find_workers(input, fault);
    else if (!fault->ended || !goroutines_await_tokens(input, fault))
        return SEVERITY_NONE;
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
    size_t receives = 0, others = 0;
    list_queues(process, thread, &queues);
    vec_each (fault, &queues) {
        /* Most receivers are idle, and must not crowd out the others. */
        size_t *judged = goroutine_receives(main_waiters(fault)) ? &receives : &others;
        fault->severity =
            (*judged)++ < GOROUTINES_MOST_JUDGED ? judge(input, fault) : SEVERITY_NONE;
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
