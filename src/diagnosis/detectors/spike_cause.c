/* What was different in a load's bursts: whose work, which interrupt, or only top's figure. */
#include <math.h>

#include "diagnosis/detectors/spike.h"

/* To be named, a thing accounts for this much of the rise that it is to explain. */
#define LEAST_PART (1.0 / 3)
/* A level moves by less than this between two stretches of steady load. */
#define CLEARLY_MORE 1.5
/* In CPUs. A thread that is only kept waiting gains less than this when it catches up. */
#define LEAST_MORE_WORK 0.05
#define EVERY_CPU UINT64_MAX

#define AUTO_TRACKS CLEANUP(free_tracks)

struct inquiry {
    struct spike *spike;
    const struct diagnosis_input *input;
    struct contrast contrast;
    double rise;
};

static void free_tracks(track_list *tracks)
{
    vec_free(tracks);
}

static track_list of_thread_sets(const struct inquiry *inquiry, enum track_kind kind, uint64_t cpus,
                                 const struct thread_set *except, bool only_scope)
{
    track_list tracks = {0};
    vec_each (thread_set, &inquiry->input->history->thread_sets)
        if ((*thread_set)->cpus & cpus && *thread_set != except &&
            ((*thread_set)->in_scope || !only_scope))
            vec_push(&tracks, &(*thread_set)->tracks[kind]);
    return tracks;
}

static bool has_thread_set(const track_list *tracks, const struct thread_set *thread_set)
{
    vec_each (track, tracks)
        if ((*track)->thread_set == thread_set)
            return true;
    return false;
}

/* Those of the thread sets that have a track in `owners`. It is NULL for a kind that has no thread
 * set. */
static track_list of_kind(const struct inquiry *inquiry, enum track_kind kind,
                          const track_list *owners)
{
    track_list tracks = {0};
    if (kind < THREAD_SET_TRACKS) {
        vec_each (owner, owners)
            vec_push(&tracks, &(*owner)->thread_set->tracks[kind]);
        return tracks;
    }
    vec_each (track, &inquiry->input->history->tracks)
        if ((*track)->kind == kind && (!owners || has_thread_set(owners, (*track)->thread_set)))
            vec_push(&tracks, *track);
    return tracks;
}

static struct levels levels_of(const struct inquiry *inquiry, enum track_kind kind,
                               const track_list *owners)
{
    AUTO_TRACKS track_list tracks = of_kind(inquiry, kind, owners);
    return contrast_sum(&inquiry->contrast, &tracks);
}

static double rise_of(const struct inquiry *inquiry, enum track_kind kind, const track_list *owners)
{
    return levels_rise(levels_of(inquiry, kind, owners));
}

static double rise_under(const struct contrast *contrast, const track_list *tracks,
                         const char *script)
{
    double rise = 0;
    vec_each (track, tracks)
        if ((*track)->thread_set->script == script)
            rise += levels_rise(contrast_track(contrast, *track));
    return rise;
}

/* Narrows the tracks to the group's. */
static struct thread_group find_group(const struct inquiry *inquiry, track_list *tracks,
                                      double least_rise)
{
    const struct contrast *contrast = &inquiry->contrast;
    struct leader program = contrast_narrow(contrast, tracks, LABEL_PROGRAM, least_rise, NULL);
    if (!program.name)
        return (struct thread_group){0};
    struct leader name = {0};
    if (!tracks->items[0]->thread_set->starter)
        name = contrast_narrow(contrast, tracks, LABEL_THREAD, MOST * levels_rise(program.levels),
                               NULL);
    struct thread_group group = {.name = name.name,
                                 .levels = name.name ? name.levels : program.levels};
    const struct track *lead = tracks->items[0];
    struct levels most = contrast_track(contrast, lead);
    vec_each (track, tracks) {
        struct levels levels = contrast_track(contrast, *track);
        if (levels_rise(levels) > levels_rise(most)) {
            most = levels;
            lead = *track;
        }
    }
    double of_process = 0, enough = MOST * levels_rise(group.levels);
    vec_each (track, tracks)
        if ((*track)->thread_set->process == lead->thread_set->process)
            of_process += levels_rise(contrast_track(contrast, *track));
    group.lead = lead->thread_set;
    if (group.lead->starter) {
        group.script =
            rise_under(contrast, tracks, group.lead->script) >= enough ? group.lead->script : NULL;
        return group;
    }
    group.is_one_process = lead->thread_set->process && of_process >= enough;
    group.is_one_thread = lead->thread_set->who.tid != NO_VALUE && levels_rise(most) >= enough;
    if (group.is_one_thread) {
        group.levels = most;
        tracks->items[0] = lead;
        tracks->count = 1;
    }
    return group;
}

/* The program's own function first, so that one which spreads its time over callees is found. */
static void find_function(struct inquiry *inquiry, const track_list *culprits)
{
    struct spike *spike = inquiry->spike;
    const struct contrast *contrast = &inquiry->contrast;
    double least_rise = LEAST_PART * levels_rise(spike->culprit.levels);
    AUTO_TRACKS track_list works = of_kind(inquiry, TRACK_WORK, culprits);
    spike->work = contrast_narrow(contrast, &works, LABEL_NAME, least_rise, NULL);

    AUTO_TRACKS track_list functions = of_kind(inquiry, TRACK_FUNCTION, culprits);
    struct sample_basis basis = {spike->culprit.levels,
                                 levels_of(inquiry, TRACK_SAMPLES, culprits)};
    struct leader owner = contrast_narrow(contrast, &functions, LABEL_OWNER, least_rise, &basis);
    if (!owner.name)
        return;
    struct leader leaf =
        contrast_narrow(contrast, &functions, LABEL_NAME, MOST * levels_rise(owner.levels), &basis);
    spike->function = leaf.name ? leaf : owner;
    spike->caller = strcmp(spike->function.name, owner.name) != 0 ? owner.name : NULL;
}

static bool blame_interrupt(struct inquiry *inquiry, track_list *irqs, double least_rise)
{
    struct spike *spike = inquiry->spike;
    struct leader leader = contrast_narrow(&inquiry->contrast, irqs, LABEL_NAME, least_rise, NULL);
    if (!leader.name)
        return false;
    spike->cause = CAUSE_INTERRUPTS;
    spike->irq = irqs->items[0]->irq;
    spike->irq_levels = leader.levels;
    AUTO_TRACKS track_list victims =
        of_thread_sets(inquiry, TRACK_INTERRUPTED, EVERY_CPU, NULL, true);
    spike->victim = find_group(inquiry, &victims, LEAST_PART * levels_rise(leader.levels));
    return true;
}

static bool blame_any_interrupt(struct inquiry *inquiry, double least_rise)
{
    AUTO_TRACKS track_list irqs = of_kind(inquiry, TRACK_IRQ, NULL);
    return blame_interrupt(inquiry, &irqs, least_rise);
}

/* In a build, each step only takes the place of the one before. */
static bool adds_to_demand(const struct inquiry *inquiry, const struct thread_set *except,
                           double rise)
{
    AUTO_TRACKS track_list all = of_thread_sets(inquiry, TRACK_ON_CPU, EVERY_CPU, except, false);
    return rise_of(inquiry, TRACK_ON_CPU, &all) + rise_of(inquiry, TRACK_QUEUED, &all) >= rise / 2;
}

static bool is_clearly_more(struct levels levels)
{
    return levels.burst >= CLEARLY_MORE * levels.quiet;
}

/* A program that queues all the time may hardly feel the bursts, and hide one thread that does. */
static void find_waiter(struct inquiry *inquiry, const track_list *culprits)
{
    struct spike *spike = inquiry->spike;
    bool is_scoped = scope_limits_threads(inquiry->input->context->scope);
    AUTO_TRACKS track_list all =
        of_thread_sets(inquiry, TRACK_QUEUED, spike->culprit.lead->cpus, NULL, true);
    AUTO_TRACKS track_list waiters = {0};
    const struct track *worst = NULL;
    double most = 0;
    vec_each (track, &all) {
        if (has_thread_set(culprits, (*track)->thread_set) ||
            (!is_scoped && (*track)->thread_set->is_niced))
            continue;
        vec_push(&waiters, *track);
        struct levels levels = contrast_track(&inquiry->contrast, *track);
        if (is_clearly_more(levels) && levels_rise(levels) > most) {
            most = levels_rise(levels);
            worst = *track;
        }
    }
    struct thread_group waiter = find_group(inquiry, &waiters, A_LITTLE);
    if (waiter.lead && is_clearly_more(waiter.levels))
        spike->victim = waiter;
    else if (worst)
        spike->victim = find_group(inquiry, &(track_list){&worst, 1}, A_LITTLE);
}

static bool explain_load(struct inquiry *inquiry, track_list *suspects)
{
    struct spike *spike = inquiry->spike;
    double least_rise = LEAST_PART * inquiry->rise;
    if ((spike->load == SPIKE_CPU || rise_of(inquiry, TRACK_INTERRUPTED, suspects) >= least_rise) &&
        blame_any_interrupt(inquiry, least_rise))
        return true;
    spike->culprit = find_group(inquiry, suspects, least_rise);
    if (!spike->culprit.is_one_process && !adds_to_demand(inquiry, NULL, inquiry->rise))
        return false;
    if (rise_of(inquiry, TRACK_QUEUED, suspects) + rise_of(inquiry, TRACK_HELD, suspects) <=
        -inquiry->rise / 2)
        return false;
    if (spike->culprit.lead) {
        find_function(inquiry, suspects);
        find_waiter(inquiry, suspects);
    }
    return true;
}

/* A thread that is merely kept waiting gets no more done. */
static bool does_more(struct levels on_cpu)
{
    return levels_rise(on_cpu) >= LEAST_MORE_WORK && is_clearly_more(on_cpu);
}

static bool explain_demand(struct inquiry *inquiry, const track_list *load)
{
    AUTO_TRACKS track_list suspects = {0};
    vec_each (track, load)
        if ((*track)->kind == TRACK_ON_CPU)
            vec_push(&suspects, *track);
    struct levels on_cpu = contrast_sum(&inquiry->contrast, &suspects);
    inquiry->rise = levels_rise(on_cpu);
    return does_more(on_cpu) && explain_load(inquiry, &suspects) &&
           (inquiry->spike->culprit.lead || inquiry->spike->irq);
}

static bool explain_queue(struct inquiry *inquiry)
{
    struct spike *spike = inquiry->spike;
    const struct thread_set *waiter = spike->track->thread_set;
    double rise = fmin(1, inquiry->rise);
    if (does_more(contrast_track(&inquiry->contrast, &waiter->tracks[TRACK_ON_CPU])))
        return false;
    spike->victim = (struct thread_group){
        waiter,       waiter->who.comm, NULL, waiter->who.tid != NO_VALUE, waiter->process != 0,
        spike->levels};
    AUTO_TRACKS track_list preemptors =
        of_thread_sets(inquiry, TRACK_ON_CPU, waiter->cpus, waiter, false);
    spike->culprit = find_group(inquiry, &preemptors, LEAST_PART * rise);
    if (rise_of(inquiry, TRACK_QUEUED, &preemptors) <= -rise / 2)
        return false;
    if (spike->culprit.lead) {
        find_function(inquiry, &preemptors);
    } else if (inquiry->input->context->info->per_task) {
        spike->cause = CAUSE_UNEXPLAINED;
        return true;
    }
    return spike->culprit.is_one_process || adds_to_demand(inquiry, waiter, rise);
}

/* The misreport allows for steal and for unknown time, either of which may come in bursts too. */
static bool explain_figure(struct inquiry *inquiry)
{
    struct spike *spike = inquiry->spike;
    const struct activity *activity = inquiry->input->activity;
    size_t cpu = (size_t)spike->track->cpu;
    if (cpu >= activity->cpus.count ||
        2 * activity->cpus.items[cpu].misreport.wrong_seconds < (int64_t)spike->bursts.list.count)
        return false;
    vec_each (track, &inquiry->input->history->tracks)
        if ((*track)->kind == TRACK_CPU && (*track)->cpu == spike->track->cpu)
            spike->traced = contrast_track(&inquiry->contrast, *track);
    spike->cause = CAUSE_ALIASING;
    return !inquiry->input->context->info->per_task &&
           levels_rise(spike->traced) < LEAST_PART * inquiry->rise;
}

static bool explain(struct inquiry *inquiry, const track_list *load)
{
    const struct spike *spike = inquiry->spike;
    AUTO_TRACKS track_list suspects = {0};
    if (rise_of(inquiry, TRACK_LOST, NULL) <= -fmax(inquiry->rise / 2, 0.25))
        return false;
    switch (spike->load) {
    case SPIKE_PROCESS:
        suspects = of_kind(inquiry, TRACK_ON_CPU, load);
        return explain_load(inquiry, &suspects);
    case SPIKE_DEMAND:
        return explain_demand(inquiry, load);
    case SPIKE_CPU:
        suspects = of_thread_sets(inquiry, TRACK_ON_CPU, load_history_cpu_bit(spike->track->cpu),
                                  NULL, false);
        return explain_load(inquiry, &suspects);
    case SPIKE_IRQ:
        vec_push(&suspects, spike->track);
        return blame_interrupt(inquiry, &suspects, LEAST_PART * inquiry->rise);
    case SPIKE_QUEUE:
        return explain_queue(inquiry);
    default:
        return explain_figure(inquiry);
    }
}

bool spike_explain(struct spike *spike, const struct diagnosis_input *input, const track_list *load)
{
    struct inquiry inquiry = {spike, input, contrast_make(&input->history->log, &spike->bursts)};
    spike->levels = contrast_sum(&inquiry.contrast, load);
    spike->burst_ns = inquiry.contrast.burst_ns;
    inquiry.rise = levels_rise(spike->levels);
    bool is_real = inquiry.rise > 0 && explain(&inquiry, load);
    contrast_free(&inquiry.contrast);
    return is_real;
}
