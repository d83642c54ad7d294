#include "report/timehist/predecessors.h"

static void on_slice(struct sink *sink, const struct episode *slice)
{
    struct predecessors *predecessors = (struct predecessors *)sink;
    if (!slice->ended || slice->next_tid)
        return;
    const struct process *process = slice->thread->process;
    *vec_at(&predecessors->by_cpu, slice->cpu) =
        (struct predecessor){slice->end_ns, *slice->thread,
                             process ? *process : (struct process){0}, slice->wait->stack};
}

void predecessors_init(struct predecessors *predecessors)
{
    *predecessors = (struct predecessors){
        .sink = {.episode = on_slice, .unwanted_episodes = ~(1U << EPISODE_SLICE)}};
}

void predecessors_free(struct predecessors *predecessors)
{
    vec_free(&predecessors->by_cpu);
}

const struct predecessor *predecessors_find(struct predecessors *predecessors,
                                            const struct episode *idle)
{
    struct predecessor *predecessor = vec_at(&predecessors->by_cpu, idle->cpu);
    if (!predecessor->thread.serial || predecessor->time_ns != idle->start_ns)
        return NULL;
    predecessor->thread.process = predecessor->process.serial ? &predecessor->process : NULL;
    return predecessor;
}
