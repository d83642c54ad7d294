#include "diagnosis/detectors/contrast.h"

#include "analysis/graph/graph.h"
#include "base/memory.h"
#include "report/profile/diff.h"

/* A burst's edge may lie in the bin beside it, and the load may not exist before the first. */
enum { QUIET = -1, NEITHER = -2 };

struct contrast contrast_make(const struct load_log *log, const struct bursts *bursts)
{
    struct contrast contrast = {log, bursts, memory_zeroed(log->bins, sizeof(int32_t))};
    for (size_t bin = 0; bin < log->bins; bin++)
        contrast.places[bin] = NEITHER;
    for (size_t i = 0; i < bursts->list.count; i++) {
        const struct burst *burst = &bursts->list.items[i];
        for (size_t bin = burst->start; bin < burst->end; bin++) {
            contrast.places[bin] = (int32_t)i;
            contrast.burst_ns += log->bin_ns;
        }
        for (size_t bin = i ? burst[-1].end + 1 : burst->start; bin + 1 < burst->start; bin++) {
            contrast.places[bin] = QUIET;
            contrast.quiet_ns += log->bin_ns;
        }
    }
    return contrast;
}

void contrast_free(struct contrast *contrast)
{
    free(contrast->places);
}

struct levels contrast_track(const struct contrast *contrast, const struct track *track)
{
    double quiet = 0, burst = 0;
    vec_each (cell, &track->series.cells) {
        quiet += contrast->places[cell->bin] == QUIET ? cell->amount : 0;
        burst += contrast->places[cell->bin] >= 0 ? cell->amount : 0;
    }
    return (struct levels){quiet / (double)contrast->quiet_ns, burst / (double)contrast->burst_ns};
}

struct levels contrast_sum(const struct contrast *contrast, const track_list *tracks)
{
    struct levels sum = {0};
    vec_each (track, tracks) {
        struct levels levels = contrast_track(contrast, *track);
        sum = (struct levels){sum.quiet + levels.quiet, sum.burst + levels.burst};
    }
    return sum;
}

static const char *label_of(const struct track *track, enum label label)
{
    return label == LABEL_PROGRAM  ? thread_set_owner(track->thread_set)
           : label == LABEL_THREAD ? track->thread_set->who.comm
           : label == LABEL_OWNER  ? track->owner
                                   : track->name;
}

/* Something large that happened to fall in one of the bursts is not their cause. */
static bool is_in_most(const struct contrast *contrast, const track_list *tracks, enum label label,
                       const struct change *change)
{
    size_t count = contrast->bursts->list.count, present = 0;
    AUTO_FREE double *sums = memory_zeroed(count, sizeof(double));
    vec_each (track, tracks)
        if (strcmp(label_of(*track, label), change->name) == 0)
            vec_each (cell, &(*track)->series.cells)
                if (contrast->places[cell->bin] >= 0)
                    sums[contrast->places[cell->bin]] += cell->amount;
    for (size_t i = 0; i < count; i++) {
        const struct burst *burst = &contrast->bursts->list.items[i];
        double length_ns = (double)(burst->end - burst->start) * (double)contrast->log->bin_ns;
        present += sums[i] / length_ns >= change->before + A_PART * change->change;
    }
    return (double)present >= MOST * (double)count;
}

static void set_profile(struct diff_side *side, double on_cpu, double samples)
{
    side->event = "time";
    side->follows_time = side->is_time_exact = true;
    side->worth = samples * (double)side->end_ns;
    side->samples = (int64_t)(side->worth + 1);
    side->sampled_ns = 1 + on_cpu * (double)side->end_ns;
}

static void add_level(struct diff_side *side, const char *name, double level)
{
    double amount = level * (double)side->end_ns;
    if (!side->event)
        diff_side_add(side, (struct measure){MEASURE_THREAD, name, "", NEEDS_LEDGER, 0, amount});
    else if (side->worth > 0)
        diff_side_add(side, (struct measure){MEASURE_SYMBOL, name, "", NEEDS_SAMPLES, 0,
                                             amount / side->worth});
}

static struct leader keep_only(track_list *tracks, enum label label, const struct change *change)
{
    size_t kept = 0;
    vec_each (track, tracks)
        if (strcmp(label_of(*track, label), change->name) == 0)
            tracks->items[kept++] = *track;
    tracks->count = kept;
    return (struct leader){label_of(tracks->items[0], label), {change->before, change->after}};
}

struct leader contrast_narrow(const struct contrast *contrast, track_list *tracks, enum label label,
                              double least_rise, const struct sample_basis *basis)
{
    struct strpool strings = {0};
    struct diff_side quiet = {&strings, .end_ns = contrast->quiet_ns, .has_ledger = true};
    struct diff_side burst = {&strings, .end_ns = contrast->burst_ns, .has_ledger = true};
    if (basis) {
        set_profile(&quiet, basis->on_cpu.quiet, basis->samples.quiet);
        set_profile(&burst, basis->on_cpu.burst, basis->samples.burst);
    }
    vec_each (track, tracks) {
        struct levels levels = contrast_track(contrast, *track);
        add_level(&quiet, label_of(*track, label), levels.quiet);
        add_level(&burst, label_of(*track, label), levels.burst);
    }

    struct leader leader = {0};
    change_list changes = diff_diff_sides(&quiet, &burst);
    vec_each (change, &changes)
        if (!leader.name && change->change >= least_rise &&
            (basis || is_in_most(contrast, tracks, label, change)))
            leader = keep_only(tracks, label, change);
    vec_free(&changes);
    diff_side_free(&quiet);
    diff_side_free(&burst);
    strpool_free(&strings);
    return leader;
}
