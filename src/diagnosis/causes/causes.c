#include "diagnosis/causes/causes.h"

void causes_book(struct causes *causes)
{
    const struct graph *graph = causes->input->graph;
    queued_find_crowds(causes);
    bottleneck_find(causes);
    blocked_book(causes);
    vec_each (thread, &graph->activity->threads) {
        if (thread->in_scope && thread->placements.count) {
            queued_book(causes, thread);
            running_book(causes, thread);
        }
    }
    vec_each (program, &graph->programs)
        if ((*program)->in_scope)
            capacity_book(causes, *program);
}

void causes_free(struct causes *causes)
{
    vec_each (crowd, &causes->crowds) {
        vec_free(&(*crowd)->cpus);
        free(*crowd);
    }
    map_each (entry, &causes->role_samples)
        free(entry->pointer);
    vec_free(&causes->crowds);
    free((void *)causes->crowd_of_cpu);
    map_free(&causes->inverted);
    map_free(&causes->bottlenecks);
    map_free(&causes->meanings);
    map_free(&causes->role_samples);
    map_free(&causes->modest);
}
