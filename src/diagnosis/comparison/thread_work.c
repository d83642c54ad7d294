#include "diagnosis/comparison/thread_work.h"

#include <math.h>

struct gatherer {
    const struct diagnosis_input *input;
    struct names *names;
    struct map meanings; /* for known_sample() */
    struct map wastes;   /* a stack to whether it is waste, plus 1 */
};

static bool is_waste(struct gatherer *gatherer, const struct stack *stack)
{
    struct map_entry *entry = map_put(&gatherer->wastes, (uintptr_t)stack);
    if (!entry->number) {
        enum meaning meaning = known_sample(stack, &gatherer->meanings);
        /* The kernel's own spinning is part of a call, and may grow with the work. */
        bool spins = meaning == MEANS_SPIN && !stack->kernel_count;
        entry->number = 1 + (spins || meaning == MEANS_PAUSE || meaning == MEANS_RECLAIM ||
                             known_wait(stack, false) == MEANS_LOCK);
    }
    return entry->number > 1;
}

/* Each sample weighs its period, which may vary. */
static void add_samples(struct gatherer *gatherer, const struct thread_activity *thread,
                        struct thread_work *work)
{
    const struct samples *samples = &thread->samples;
    map_each (entry, &samples->weights) {
        const struct stack *stack = samples_stack(entry);
        int64_t count = llround((double)entry->number / samples->weight * (double)samples->count);
        const char *image = stack->frames[0]->image;
        const char *function = known_users_function(stack, image ? basename(image) : NULL);
        work->samples += count;
        if (thread->role->is_collector || is_waste(gatherer, stack))
            work->wasted_samples += count;
        else if (!stack->kernel_count)
            vec_push(&work->own,
                     (struct function_samples){names_keep(gatherer->names, function), count});
    }
}

/* Threads that share a name may still be the stages of a pipeline. */
static const char *entry_of(const struct graph *graph, const struct thread_activity *thread)
{
    if (thread->who.tid == thread->who.pid || thread->role->are_jobs)
        return NULL;
    const struct map_entry *heaviest = NULL;
    map_each (entry, &thread->samples.weights)
        if (known_outermost_function(samples_stack(entry)) &&
            (!heaviest || entry->number > heaviest->number))
            heaviest = entry;
    const struct visit *visit = graph_main_visit(thread);
    return heaviest ? known_outermost_function(samples_stack(heaviest))
           : visit  ? known_outermost_function(graph_site(graph, visit->place)->example.stack)
                    : NULL;
}

/* Threads that wait at one depth of one call share a site, so its stack may be another role's. */
static const char *waiting_function(const struct stack *stack, const char *entry)
{
    const char *outermost = known_outermost_function(stack);
    bool is_anothers = entry && outermost && strcmp(entry, outermost) != 0;
    return is_anothers ? entry : known_users_function(stack, NULL);
}

static void add_visits(const struct gatherer *gatherer, const struct thread_activity *thread,
                       struct thread_work *work)
{
    const struct graph *graph = gatherer->input->graph;
    vec_each (visit, &thread->visits) {
        const struct wait_site *site = graph_site(graph, visit->place);
        const struct thread_activity *waker = graph_waker(graph, visit);
        bool is_held = reason_is_harmful(site->reason) ||
                       (site->reason == REASON_TIMER && !site_is_home(site));
        *(is_held ? &work->held_ns : &work->free_ns) += visit->ns;
        const char *function =
            site->reason == REASON_IO ? NULL : waiting_function(site->example.stack, work->entry);
        if (visit->count)
            vec_push(&work->rounds,
                     (struct thread_rounds){names_keep(gatherer->names, site->place->call),
                                            names_keep(gatherer->names, function), site->reason,
                                            visit->count, visit->ns,
                                            waker ? (size_t)(waker - graph->activity->threads.items)
                                                  : SIZE_MAX});
    }
}

void thread_work_gather(thread_work_list *list, const struct diagnosis_input *input,
                        struct names *names, enum side side)
{
    struct gatherer gatherer = {input, names};
    vec_each (thread, &input->activity->threads) {
        struct thread_work work = {
            .comm = names_keep(names, thread->process_name),
            .program = names_stem(names, thread->process_name),
            .thread = names_stem(names, thread->who.comm),
            .entry = names_keep(names, entry_of(input->graph, thread)),
            .is_servant = activity_is_servant(thread),
            .in_scope = input_concerns(input, thread) && !activity_is_servant(thread),
            .jobs = thread->role->are_jobs && thread->has_ended ? activity_thread_count(thread) : 0,
            .on_cpu_ns = thread->on_cpu_ns,
            .denied_ns = activity_starved_ns(thread) + thread->throttled_ns,
        };
        add_samples(&gatherer, thread, &work);
        add_visits(&gatherer, thread, &work);
        if (work.in_scope && input_is_narrowed(input)) {
            names_note(names, side, work.program);
            names_note(names, side, work.thread);
        }
        names_note(names, side, work.entry);
        vec_push(list, work);
    }
    map_free(&gatherer.meanings);
    map_free(&gatherer.wastes);
}

void thread_work_free(thread_work_list *list)
{
    vec_each (work, list) {
        vec_free(&work->own);
        vec_free(&work->rounds);
    }
    vec_free(list);
}
