/* A goroutine that computes without a break moves between threads, so that none of them is full. */
#include "diagnosis/causes/causes.h"
#include "diagnosis/causes/goroutines.h"

/* The goroutines that were started with one function. */
struct job {
    const char *function;
    double running; /* on average */
    struct samples samples;
};

typedef VEC(struct job) job_list;

/* False if one of the threads is full after all. */
static bool list_jobs(const struct diagnosis_input *input, const struct thread_activity *any,
                      job_list *jobs)
{
    struct map numbers = {0};
    bool has_full_thread = false;
    vec_each (thread, &input->activity->threads) {
        if (thread->process.serial != any->process.serial)
            continue;
        has_full_thread |= capacity_is_full(input->graph, thread);
        map_each (entry, &thread->samples.weights) {
            const char *function = known_outermost_function(samples_stack(entry));
            if (!function)
                continue;
            struct job *job = vec_at(jobs, map_index(&numbers, (uintptr_t)function, jobs->count));
            double share = (double)entry->number / thread->samples.weight;
            job->function = function;
            job->running += share * ratio(thread->on_cpu_ns, input->wall_ns);
            samples_take(&job->samples, &thread->samples, entry);
        }
    }
    map_free(&numbers);
    return !has_full_thread;
}

static double parked_in(const struct goroutine_process *process, const char *function)
{
    double count = 0;
    vec_each (sum, &process->sums)
        if (known_outermost_function(sum->stack) == function)
            count += goroutine_average(process, sum->ns);
    return count;
}

/* If several had the job, some would be parked, or it would have more than one CPU. */
bool full_goroutine_find(const struct diagnosis_input *input, struct goroutine_fault *fault)
{
    job_list jobs = {0};
    bool may_be = fault->process->readings >= LEAST_REPEATS && input->cpu_count > 1 &&
                  input_idle_cpus(input, NULL) >= HALF && list_jobs(input, fault->thread, &jobs);
    vec_each (job, &jobs) {
        if (!may_be || job->running < MOST || job->running > 1 + A_LITTLE ||
            job->samples.count < LEAST_SAMPLES ||
            parked_in(fault->process, job->function) >= A_PART) {
            samples_free(&job->samples);
            continue;
        }
        may_be = false;
        fault->cause = LOSS_FULL_THREAD;
        fault->severity = SEVERITY_WARNING;
        fault->work = (struct goroutine_work){.running = job->running, .samples = job->samples};
        fault->function = job->function;
        fault->ns = capacity_saving_ns(input, (int64_t)(job->running * (double)input->wall_ns));
    }
    vec_free(&jobs);
    return fault->function;
}
