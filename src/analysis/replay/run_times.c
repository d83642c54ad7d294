#include "analysis/replay/run_times.h"

#include <math.h>

#include "base/memory.h"

/* The range leaves out a twentieth of the sampling error's outcomes at each end. */
#define DEVIATIONS 1.64
/* What a call that sleeps may cost on a CPU, where no sample tells. */
#define MOST_CALL_NS (50 * US)

/* Of some samples: the share of their time that goes. */
struct saving {
    double count, sum;
    double least, most;
};

struct finder {
    const struct script *script;
    const struct scenario *scenario;
    double *call_shares; /* for each removed site: of the targets' sleeps in its system call */
    double most;         /* that a sample can save, or least if the scenario slows it */
    VEC(struct saving) savings;
    struct map numbers;
};

static const struct frame *first_user_frame(const struct stack *stack)
{
    return stack_has_user_frames(stack) ? stack->frames[stack->kernel_count] : NULL;
}

/* It is in the kernel, by way of the same system call or from the same function. */
static bool is_in_call(const struct stack *sample, const struct stack *sleep)
{
    const struct frame *caller = first_user_frame(sample), *sleeper = first_user_frame(sleep);
    if (caller && sleeper && frame_is_same_function(caller, sleeper))
        return sample->kernel_count;
    for (uint32_t i = 0; sleep && i < sleep->kernel_count; i++) {
        const char *symbol = sleep->frames[i]->symbol;
        if (symbol && strstr(symbol, "_sys_") && stack_has_function(sample, symbol))
            return true;
    }
    return false;
}

static double saved_of(const struct finder *finder, const struct stack *sample)
{
    const struct scenario *scenario = finder->scenario;
    double left = 1, removed = 0;
    vec_each (function, &scenario->functions)
        left *= stack_has_function(sample, function->name) ? function->share : 1;
    vec_each (site, &scenario->removed) {
        const struct frame *frame = first_user_frame(sample);
        if ((*site)->reason == REASON_LOCK && frame && frame->symbol && known_lock(frame->symbol))
            removed = 1;
        else if (is_in_call(sample, (*site)->example.stack))
            removed = fmax(removed, finder->call_shares[site - scenario->removed.items]);
    }
    return 1 - left * (1 - removed);
}

/* One call may serve a lock and a wait for work alike. */
static double call_share(const struct scenario *scenario, const struct wait_site *site)
{
    int64_t all = 0, removed = 0;
    vec_each (thread, &scenario->graph->activity->threads)
        vec_each (visit, &thread->visits) {
            if (!scenario_thread(scenario, thread)->is_target ||
                visit->place->call != site->place->call)
                continue;
            all += visit->count;
            removed += scenario_sleep(scenario, graph_site(scenario->graph, visit->place)) > 0
                           ? 0
                           : visit->count;
        }
    return all ? ratio(removed, all) : 1;
}

static struct saving *saving_for(struct finder *finder, uint64_t key)
{
    size_t number = map_index(&finder->numbers, key, finder->savings.count);
    return vec_at(&finder->savings, number);
}

static struct saving saving_at(const struct finder *finder, uint64_t key)
{
    const struct map_entry *entry = map_find(&finder->numbers, key);
    return entry && finder->savings.items ? finder->savings.items[entry->number - 1]
                                          : (struct saving){0};
}

static void add_saving(struct saving *saving, double saved, double count)
{
    saving->least = saving->count > 0 ? fmin(saving->least, saved) : saved;
    saving->most = saving->count > 0 ? fmax(saving->most, saved) : saved;
    saving->count += count;
    saving->sum += saved * count;
}

/* A few samples speak for themselves only if they all agree. */
static double mean_of(struct saving saving, double prior)
{
    return saving.count >= LEAST_SAMPLES && saving.least == saving.most
               ? saving.least
               : (saving.sum + LEAST_SAMPLES * prior) / (saving.count + LEAST_SAMPLES);
}

/* Runs between the same two points of the same code, such as a critical section's, are alike. */
static uint64_t kind_of(const struct script *script, const struct action *action)
{
    const struct action *last = script_action(script, action->previous);
    return map_pair(map_pair((uintptr_t)script->sequences.items[action->sequence].thread->role,
                             (uintptr_t)last->site + last->kind),
                    (uintptr_t)action->site + action->kind);
}

static bool is_affected(const struct scenario *scenario, const struct thread_activity *thread)
{
    return thread && (scenario_thread(scenario, thread)->is_target ||
                      scenario_thread(scenario, thread)->is_culprit);
}

/* That of the innermost frame in user space, under which its savings are kept. */
static uint64_t image_key(const struct stack *stack)
{
    const struct frame *frame = first_user_frame(stack);
    return map_pair(frame ? (uintptr_t)frame->image : 0, 1);
}

static void sum_whole_stacks(struct finder *finder)
{
    vec_each (thread, &finder->script->graph->activity->threads)
        map_each (entry, &thread->samples.weights) {
            const struct stack *stack = samples_stack(entry);
            if (is_affected(finder->scenario, thread) && !stack_is_truncated(stack))
                add_saving(saving_for(finder, image_key(stack)), saved_of(finder, stack),
                           (double)max64(1, entry->number));
        }
}

/* A stack that stops short, as in hand-written assembly, has the callers of the whole ones in its
 * image. */
static double likely_saved(const struct finder *finder, const struct stack *stack)
{
    double saved = saved_of(finder, stack);
    struct saving alike = saving_at(finder, image_key(stack));
    return saved == 0 && alike.count > 0 && finder->scenario->functions.count &&
                   stack_is_truncated(stack)
               ? alike.sum / alike.count
               : saved;
}

static void sum_samples(struct finder *finder)
{
    const struct script *script = finder->script;
    vec_each (thread, &script->graph->activity->threads) {
        if (!is_affected(finder->scenario, thread))
            continue;
        map_each (entry, &thread->samples.weights) {
            double saved = likely_saved(finder, samples_stack(entry));
            double count =
                (double)thread->samples.count * (double)entry->number / thread->samples.weight;
            finder->most = fabs(saved) > fabs(finder->most) ? saved : finder->most;
            add_saving(saving_for(finder, (uintptr_t)thread), saved, count);
            add_saving(saving_for(finder, (uintptr_t)thread->role), saved, count);
        }
    }
    vec_each (sample, &script->samples) {
        if (!is_affected(finder->scenario, script_sequence_of(script, sample->action)->thread))
            continue;
        double saved = likely_saved(finder, sample->stack);
        add_saving(saving_for(finder, sample->action), saved, 1);
        add_saving(saving_for(finder, kind_of(script, script_action(script, sample->action))),
                   saved, 1);
    }
}

/* Wilson's interval, for the share of the samples that save anything. */
static void find_doubt(double *doubt, struct saving saving, double most)
{
    double n = saving.count, share = fmin(1, fmax(0, saving.sum / n / most));
    double z2 = DEVIATIONS * DEVIATIONS, middle = (share * n + z2 / 2) / (n + z2);
    double reach = DEVIATIONS * sqrt(n * share * (1 - share) + z2 / 4) / (n + z2);
    doubt[OUTLOOK_LOW] = (middle - share) * most - reach * fabs(most);
    doubt[OUTLOOK_HIGH] = (middle - share) * most + reach * fabs(most);
}

static void find_in(struct run_times *times, const struct finder *finder, size_t number)
{
    const struct script *script = finder->script;
    const struct sequence *sequence = &script->sequences.items[number];
    struct saving of_role = saving_at(finder, (uintptr_t)sequence->thread->role);
    double prior = mean_of(saving_at(finder, (uintptr_t)sequence->thread),
                           of_role.count > 0 ? of_role.sum / of_role.count : 0);
    int64_t calls = 0;
    sequence_each (action, script, sequence) {
        uint32_t index = (uint32_t)(action - script->actions.items);
        times->saved[index] = mean_of(saving_at(finder, index),
                                      mean_of(saving_at(finder, kind_of(script, action)), prior));
        calls +=
            action->kind == ACTION_SLEEP && scenario_sleep(finder->scenario, action->site) == 0;
    }
    times->least[number] = HALF / (of_role.count + 1 / A_PART);
    if (of_role.count > 0 && finder->most != 0)
        find_doubt(times->doubt[number], of_role, finder->most);
    else if (of_role.count < LEAST_SAMPLES)
        times->doubt[number][OUTLOOK_HIGH] = ratio(calls * MOST_CALL_NS, sequence->run_ns);
}

void run_times_find(struct run_times *times, const struct script *script,
                    const struct scenario *scenario)
{
    *times = (struct run_times){0};
    if (!scenario->functions.count && !scenario->removed.count)
        return;
    AUTO_FREE double *call_shares = memory_zeroed(scenario->removed.count, sizeof(double));
    struct finder finder = {script, scenario, call_shares};
    for (size_t i = 0; i < scenario->removed.count; i++)
        call_shares[i] = call_share(scenario, scenario->removed.items[i]);
    sum_whole_stacks(&finder);
    sum_samples(&finder);
    times->saved = memory_zeroed(script->actions.count, sizeof(*times->saved));
    times->doubt = memory_zeroed(script->sequences.count, sizeof(*times->doubt));
    times->least = memory_zeroed(script->sequences.count, sizeof(*times->least));
    for (size_t i = 0; i < script->sequences.count; i++)
        if (is_affected(scenario, script->sequences.items[i].thread))
            find_in(times, &finder, i);
    vec_free(&finder.savings);
    map_free(&finder.numbers);
}

void run_times_free(struct run_times *times)
{
    free(times->saved);
    free(times->doubt);
    free(times->least);
}
