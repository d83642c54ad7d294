#include "analysis/replay/scenario.h"

#include "base/memory.h"

static const struct thread_change unchanged = {.run = 1, .width = 1};

void scenario_init(struct scenario *scenario, const struct graph *graph)
{
    *scenario = (struct scenario){
        graph, memory_zeroed(graph->activity->threads.count, sizeof(struct thread_change)),
        memory_zeroed(graph->sites.count, sizeof(double))};
    for (size_t i = 0; i < graph->activity->threads.count; i++)
        scenario->threads[i] = unchanged;
    for (size_t i = 0; i < graph->sites.count; i++)
        scenario->sleeps[i] = 1;
}

void scenario_free(struct scenario *scenario)
{
    free(scenario->threads);
    free(scenario->sleeps);
    vec_free(&scenario->removed);
    vec_free(&scenario->functions);
}

const struct thread_change *scenario_change_of(const struct scenario *scenario,
                                               const struct thread_activity *thread)
{
    return thread ? scenario_thread(scenario, thread) : &unchanged;
}

void scenario_remove_site(struct scenario *scenario, const struct wait_site *site)
{
    if (scenario_sleep(scenario, site) > 0)
        vec_push(&scenario->removed, site);
    scenario->sleeps[site - scenario->graph->sites.items] = 0;
}

void scenario_speed_up_function(struct scenario *scenario, const char *name, double factor)
{
    vec_push(&scenario->functions, (struct faster_function){name, 1 / factor});
    vec_each (site, &scenario->graph->sites)
        if (site->place && site->purpose != FOR_WORK &&
            stack_has_function(site->example.stack, name))
            scenario->sleeps[site - scenario->graph->sites.items] /= factor;
}

static bool is_named(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = strstr(symbol, name); at && length; at = strstr(at + 1, name))
        if ((at == symbol || at[-1] == ':' || at[-1] == '.') && strchr("(<.@", at[length]))
            return true;
    return false;
}

bool stack_has_function(const struct stack *stack, const char *name)
{
    stack_each (frame, stack)
        if (frame->symbol && is_named(frame->symbol, name))
            return true;
    return false;
}
