#include "analysis/replay/cpu_model.h"

#include "base/memory.h"

/* Rounding must not leave a sliver of a run or of a quota. */
#define SLIVER_NS 1e-3
#define ROUNDING 1e-9

static uint32_t find_class(struct cpu_model *model, struct map *numbers,
                           const struct script *script, const struct sequence *sequence,
                           const struct thread_change *change, double width)
{
    int64_t priority = sequence->thread ? sequence->thread->priority : NO_VALUE;
    priority = priority == NO_VALUE ? DEFAULT_PRIORITY : priority;
    double weight = width;
    if (!priority_is_realtime(priority))
        weight *= pow(NICE_STEP, (double)(DEFAULT_PRIORITY - priority + sequence->favour));
    uint32_t affinity = change->is_unpinned ? 0 : sequence->affinity;
    uint32_t quota = change->has_no_quota ? 0 : sequence->quota;
    uint32_t loop = width > 1 ? 0 : sequence->loop;
    uint64_t key = map_pair(map_pair((uint64_t)affinity << 32 | quota, (uint64_t)(width * 1024)),
                            map_pair((uint64_t)loop << 32 | (uint32_t)sequence->favour,
                                     (uint64_t)priority << 1 | change->has_own_cpu));
    size_t number = map_index(numbers, key, model->classes.count);
    if (number < model->classes.count)
        return (uint32_t)number;

    struct cpu_class *class = vec_at(&model->classes, number);
    class->priority = min64(priority, FIRST_FAIR_PRIORITY);
    class->width = width;
    class->weight = weight;
    class->most_level = width / weight;
    if (!change->has_own_cpu)
        vec_each (set, &script->affinities.sets.items[affinity].within)
            vec_push(&class->limits, *set);
    if (quota)
        vec_push(&class->limits, (uint32_t)model->first_quota + quota - 1);
    if (loop) {
        vec_push(&class->limits, (uint32_t)model->limits.count);
        vec_push(&model->limits, (struct cpu_limit){1});
    }
    return (uint32_t)number;
}

void cpu_model_init(struct cpu_model *model, const struct script *script,
                    const struct scenario *scenario, const double *widths)
{
    *model =
        (struct cpu_model){.class_of = memory_zeroed(script->sequences.count, sizeof(uint32_t)),
                           .first_quota = script->affinities.sets.count,
                           .quotas = script->quotas.count};
    const struct affinity *sets = script->affinities.sets.items;
    for (size_t i = 0; i < script->affinities.sets.count; i++)
        vec_push(&model->limits, (struct cpu_limit){(double)sets[i].cpus.list.count});
    if (scenario->cpus)
        vec_at(&model->limits, 0)->cpus = (double)scenario->cpus;
    vec_each (quota, &script->quotas)
        vec_push(&model->limits, (struct cpu_limit){quota->cpus, quota, quota->first_burst_ns});
    struct map numbers = {0};
    for (size_t i = 0; i < script->sequences.count; i++) {
        const struct sequence *sequence = &script->sequences.items[i];
        model->class_of[i] = find_class(model, &numbers, script, sequence,
                                        scenario_change_of(scenario, sequence->thread), widths[i]);
    }
    map_free(&numbers);
    vec_reserve(&model->active, model->classes.count + 1);
}

void cpu_model_free(struct cpu_model *model)
{
    vec_each (class, &model->classes) {
        vec_free(&class->limits);
        vec_free(&class->runs);
    }
    vec_free(&model->limits);
    vec_free(&model->classes);
    vec_free(&model->active);
    free(model->class_of);
}

static void add_demand(struct cpu_model *model, const struct cpu_class *class, double cpus)
{
    vec_each (index, &class->limits) {
        struct cpu_limit *limit = &model->limits.items[*index];
        model->overloaded -= limit->demand > limit->cpus + ROUNDING;
        limit->demand += cpus;
        model->overloaded += limit->demand > limit->cpus + ROUNDING;
    }
    model->is_stale = true;
}

void cpu_model_start(struct cpu_model *model, uint32_t sequence, double run_ns)
{
    struct cpu_class *class = &model->classes.items[model->class_of[sequence]];
    if (!class->runs.count)
        model->active.items[model->active.count++] = class;
    event_queue_add(&class->runs, class->served_ns + run_ns, sequence);
    add_demand(model, class, class->width);
}

#define each_active(class, model) \
    for (struct cpu_class **class##_at = (model)->active.items, *(class); \
         class##_at < (model)->active.items + (model)->active.count && ((class) = *class##_at); \
         class##_at++)

/* Not fmin(), which is a call. */
static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double level_of(const struct cpu_limit *limit)
{
    double room = limit->saved_ns > SLIVER_NS ? INFINITY : limit->cpus - limit->used;
    return room > 0 ? room / limit->weight : 0;
}

static void swap(struct cpu_class **a, struct cpu_class **b)
{
    struct cpu_class *first = *a;
    *a = *b;
    *b = first;
}

/* Moves those of the highest priority to the front, and returns how many they are. */
static size_t take_highest(struct cpu_class **classes, size_t count)
{
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        if (classes[i]->priority < classes[0]->priority)
            taken = 0;
        if (classes[i]->priority <= classes[0]->priority)
            swap(&classes[i], &classes[taken++]);
    }
    return taken;
}

static void find_levels(struct cpu_model *model, struct cpu_class **classes, size_t count)
{
    struct cpu_limit *limits = model->limits.items;
    size_t round = ++model->rounds;
    for (size_t i = 0; i < count; i++) {
        double weight = classes[i]->weight * (double)classes[i]->runs.count;
        vec_each (index, &classes[i]->limits) {
            struct cpu_limit *limit = &limits[*index];
            limit->weight = limit->round == round ? limit->weight + weight : weight;
            limit->round = round;
        }
    }
    round = ++model->rounds;
    for (size_t i = 0; i < count; i++) {
        struct cpu_class *class = classes[i];
        class->level = INFINITY;
        vec_each (index, &class->limits) {
            struct cpu_limit *limit = &limits[*index];
            if (limit->round != round) {
                limit->round = round;
                limit->level = level_of(limit);
                limit->lowest = INFINITY;
            }
            class->level = lesser(class->level, limit->level);
        }
        double most = lesser(class->level, class->most_level);
        vec_each (index, &class->limits)
            limits[*index].lowest = lesser(limits[*index].lowest, most);
    }
}

/* One round of max-min fairness. A class's rate is settled if it gets all that it can use, or if
 * one of its limits is full before anything else stops any class in that limit. Those go to the
 * front of `classes`, and it returns how many they are: at least one. */
static size_t settle(struct cpu_model *model, struct cpu_class **classes, size_t count)
{
    struct cpu_limit *limits = model->limits.items;
    find_levels(model, classes, count);
    size_t settled = 0;
    for (size_t i = 0; i < count; i++) {
        struct cpu_class *class = classes[i];
        bool has_all = class->most_level <= class->level, is_stopped = false;
        vec_each (index, &class->limits)
            is_stopped |= limits[*index].level <= limits[*index].lowest * (1 + ROUNDING);
        if (!has_all && !is_stopped)
            continue;
        class->rate = has_all ? class->width : class->level * class->weight;
        vec_each (index, &class->limits)
            limits[*index].used += class->rate * (double)class->runs.count;
        swap(&classes[i], &classes[settled++]);
    }
    return settled;
}

static void share_out(struct cpu_model *model)
{
    model->is_stale = false;
    if (!model->overloaded && !model->quotas) {
        each_active (class, model)
            class->rate = class->width;
        return;
    }
    for (size_t i = 0; i < model->quotas; i++)
        model->limits.items[model->first_quota + i].used = 0;
    each_active (class, model)
        vec_each (index, &class->limits)
            model->limits.items[*index].used = 0;
    struct cpu_class **classes = model->active.items;
    for (size_t left = model->active.count; left;) {
        model->steps += left;
        size_t settled = settle(model, classes, take_highest(classes, left));
        classes += settled;
        left -= settled;
    }
}

static double until_quota_ends(const struct cpu_model *model, double most_ns)
{
    for (size_t i = 0; i < model->quotas; i++) {
        const struct cpu_limit *limit = &model->limits.items[model->first_quota + i];
        if (limit->saved_ns > SLIVER_NS && limit->used > limit->cpus)
            most_ns = fmin(most_ns, limit->saved_ns / (limit->used - limit->cpus));
    }
    return most_ns;
}

static void spend_quotas(struct cpu_model *model, double ns)
{
    for (size_t i = 0; i < model->quotas; i++) {
        struct cpu_limit *limit = &model->limits.items[model->first_quota + i];
        limit->saved_ns =
            fmin(limit->quota->burst_ns, limit->saved_ns + (limit->cpus - limit->used) * ns);
        model->is_stale = true;
    }
}

double cpu_model_advance(struct cpu_model *model, double most_ns, uint32_t *ended)
{
    if (model->is_stale)
        share_out(model);
    double ns = until_quota_ends(model, most_ns);
    struct cpu_class *first = NULL;
    model->steps += model->active.count + model->quotas;
    each_active (class, model) {
        double left_ns = event_queue_first(&class->runs) - class->served_ns;
        if (class->rate > 0 && left_ns <= ns * class->rate + SLIVER_NS) {
            ns = left_ns > 0 ? left_ns / class->rate : 0;
            first = class;
        }
    }
    *ended = 0;
    if (isinf(ns))
        return ns;
    each_active (class, model) {
        class->served_ns += class->rate * ns;
        class->used_ns += class->rate * ns * (double)class->runs.count;
    }
    spend_quotas(model, ns);
    if (!first)
        return ns;
    *ended = event_queue_take(&first->runs) + 1;
    add_demand(model, first, -first->width);
    if (!first->runs.count)
        vec_each (class, &model->active)
            if (*class == first)
                *class = model->active.items[--model->active.count];
    return ns;
}

enum bound cpu_model_bound(const struct cpu_model *model, uint32_t sequence, double elapsed_ns)
{
    enum bound bound = BOUND_UNKNOWN;
    vec_each (index, &model->classes.items[model->class_of[sequence]].limits) {
        double used_ns = 0;
        vec_each (class, &model->classes)
            vec_each (other, &class->limits)
                used_ns += *other == *index ? class->used_ns : 0;
        const struct cpu_limit *limit = &model->limits.items[*index];
        if (*index < model->first_quota + model->quotas &&
            used_ns >= NEARLY_ALL * limit->cpus * elapsed_ns)
            bound = limit->quota ? BOUND_QUOTA : BOUND_CPU;
    }
    return bound;
}
