/* Looks for recurring bursts in each load that concerns the scope. */
#include <math.h>

#include "diagnosis/detectors/spike.h"

/* Tracepoints see only a part of what an interrupt costs, and a stall harms sooner than a load. */
static const struct burst_floor floors[] = {
    [SPIKE_PROCESS] = {0.25, 80 * MS}, [SPIKE_IRQ] = {0.02, 5 * MS},
    [SPIKE_QUEUE] = {0.2, 50 * MS},    [SPIKE_CPU] = {0.25, 80 * MS},
    [SPIKE_FIGURE] = {0.25, 80 * MS},  [SPIKE_DEMAND] = {0.25, 80 * MS},
};

/* To explain a load takes a pass over all the others. After this many of a kind, only one with
 * clearly larger bursts is worth that. */
#define MOST_INQUIRIES 64
#define CLEARLY_LARGER 1.25
/* Every machine has a few loads that burst at random, and the limits on chance allow for them. */
#define USUAL_IRREGULAR 4

/* Of the loads of one kind. */
struct census {
    size_t inquiries, irregular;
    double largest_excess; /* in bins */
};

struct search {
    const struct diagnosis_input *input;
    double *levels;
    spike_list spikes;
    struct census censuses[COUNT_OF(floors)];
};

/* Most loads are too small or too brief to be worth a look. */
static bool could_recur(const track_list *load, double least_ns, int64_t bin_ns)
{
    double total_ns = 0;
    int64_t first = INT32_MAX, last = 0;
    vec_each (track, load) {
        vec_each (cell, &(*track)->series.cells) {
            total_ns += cell->amount;
            first = min64(first, cell->bin);
            last = max64(last, cell->bin);
        }
    }
    return total_ns >= least_ns && (last - first) * bin_ns >= SECOND;
}

static bool are_related(const struct thread_set *a, const struct thread_set *b)
{
    return thread_set_owner(a) == thread_set_owner(b) ||
           (a->starter && a->starter->serial == b->process) ||
           (b->starter && b->starter->serial == a->process);
}

static bool has_same_cause(const struct spike *spike, const struct spike *earlier)
{
    const struct thread_set *culprit = earlier->culprit.lead;
    if (spike->load == SPIKE_FIGURE || !bursts_coincide(&spike->bursts, &earlier->bursts))
        return false;
    if (spike->load == SPIKE_CPU || spike->cause == CAUSE_UNEXPLAINED)
        return true;
    if (spike->cause == CAUSE_INTERRUPTS)
        return earlier->cause == CAUSE_INTERRUPTS || !spike->victim.lead ||
               (culprit && spike->victim.lead == culprit);
    if (spike->load == SPIKE_QUEUE && culprit && spike->victim.lead == culprit)
        return true;
    return !spike->culprit.lead || (culprit && are_related(spike->culprit.lead, culprit));
}

static bool is_news(const struct search *search, const struct spike *spike)
{
    vec_each (earlier, &search->spikes)
        if (has_same_cause(spike, earlier))
            return false;
    return true;
}

static double least_excess(const struct census *census)
{
    return census->inquiries < MOST_INQUIRIES ? 0 : CLEARLY_LARGER * census->largest_excess;
}

static bool deserves_inquiry(struct census *census, const struct bursts *bursts)
{
    double excess = 0;
    vec_each (burst, &bursts->list)
        excess += burst->excess;
    if (excess < least_excess(census))
        return false;
    census->inquiries++;
    census->largest_excess = fmax(census->largest_excess, excess);
    return true;
}

/* Returns whether it added a spike. */
static bool examine(struct search *search, enum spike_load kind, const track_list *load)
{
    const struct load_log *log = &search->input->history->log;
    struct census *census = &search->censuses[kind];
    double least_ns = fmax(FEWEST_BURSTS * (double)floors[kind].excess_ns,
                           least_excess(census) * (double)log->bin_ns);
    if (!could_recur(load, least_ns, log->bin_ns))
        return false;
    memset(search->levels, 0, log->bins * sizeof(double));
    vec_each (track, load)
        vec_each (cell, &(*track)->series.cells)
            search->levels[cell->bin] += cell->amount / (double)log->bin_ns;

    struct spike spike = {.load = kind, .track = load->items[0]};
    enum burst_pattern pattern = bursts_find(log, search->levels, floors[kind], &spike.bursts);
    census->irregular += pattern == BURSTS_IRREGULAR;
    if (pattern != BURSTS_RECURRING)
        return false;
    if (!deserves_inquiry(census, &spike.bursts) || !spike_explain(&spike, search->input, load) ||
        !is_news(search, &spike)) {
        vec_free(&spike.bursts.list);
        return false;
    }
    vec_push(&search->spikes, spike);
    return true;
}

static void examine_one(struct search *search, enum spike_load kind, const struct track *track)
{
    examine(search, kind, &(track_list){&track, 1});
}

static int compare_owners(const void *left, const void *right)
{
    const struct thread_set *a = (*(const struct track *const *)left)->thread_set;
    const struct thread_set *b = (*(const struct track *const *)right)->thread_set;
    int order = strcmp(thread_set_owner(a), thread_set_owner(b));
    order = order ? order : strcmp(a->program, b->program);
    order = order ? order : compare64((int64_t)a->process, (int64_t)b->process);
    return order ? order : compare64(a->who.tid, b->who.tid);
}

static bool examine_process(struct search *search, const track_list *on_cpu)
{
    if (examine(search, SPIKE_PROCESS, on_cpu))
        return true;
    track_list wanted = {0};
    bool has_queued = false;
    vec_each (track, on_cpu) {
        has_queued |= (*track)->thread_set->tracks[TRACK_QUEUED].series.cells.count > 0;
        vec_push(&wanted, *track);
        vec_push(&wanted, &(*track)->thread_set->tracks[TRACK_QUEUED]);
    }
    bool is_found = has_queued && examine(search, SPIKE_DEMAND, &wanted);
    vec_free(&wanted);
    return is_found;
}

static bool examine_processes(struct search *search, const track_list *program)
{
    const struct track **items = program->items;
    bool is_found = false;
    for (size_t first = 0, end = 0; first < program->count; first = end) {
        while (end < program->count &&
               items[end]->thread_set->process == items[first]->thread_set->process)
            end++;
        if (end - first < program->count && items[first]->thread_set->process)
            is_found |= examine_process(search, &(track_list){items + first, end - first});
    }
    return is_found;
}

/* A program's processes may take turns, or each burst may be a new one. If instead one of them has
 * all the bursts, it is seen more sharply alone. */
static void examine_program(struct search *search, const track_list *program)
{
    if (!examine_process(search, program)) {
        examine_processes(search, program);
        return;
    }
    struct spike whole = search->spikes.items[--search->spikes.count];
    if (whole.culprit.is_one_process && examine_processes(search, program))
        vec_free(&whole.bursts.list);
    else
        vec_push(&search->spikes, whole);
}

/* One starter may run several jobs, each with a period of its own. */
static void examine_owner(struct search *search, const track_list *owned)
{
    const struct track **items = owned->items;
    if (items[0]->thread_set->starter && examine_process(search, owned))
        return;
    for (size_t first = 0, end = 0; first < owned->count; first = end) {
        while (end < owned->count &&
               strcmp(items[end]->thread_set->program, items[first]->thread_set->program) == 0)
            end++;
        examine_program(search, &(track_list){items + first, end - first});
    }
}

static void examine_programs(struct search *search)
{
    track_list all = {0};
    vec_each (thread_set, &search->input->history->thread_sets)
        if ((*thread_set)->in_scope && (*thread_set)->tracks[TRACK_ON_CPU].series.cells.count)
            vec_push(&all, &(*thread_set)->tracks[TRACK_ON_CPU]);
    vec_sort(&all, compare_owners);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && strcmp(thread_set_owner(all.items[end]->thread_set),
                                         thread_set_owner(all.items[first]->thread_set)) == 0)
            end++;
        examine_owner(search, &(track_list){all.items + first, end - first});
    }
    vec_free(&all);
}

static void examine_each(struct search *search, enum spike_load load, enum track_kind kind)
{
    vec_each (track, &search->input->history->tracks)
        if ((*track)->kind == kind)
            examine_one(search, load, *track);
}

/* Of many loads that burst at random, some are bound to look even. */
static void drop_flukes(struct search *search)
{
    size_t kept = 0;
    vec_each (spike, &search->spikes) {
        double irregular = (double)search->censuses[spike->load].irregular;
        spike->bursts.recurrence.chance *= fmax(1, irregular / USUAL_IRREGULAR);
        if (spike->bursts.recurrence.chance <= RECURRENCE_MOST_CHANCE)
            search->spikes.items[kept++] = *spike;
        else
            vec_free(&spike->bursts.list);
    }
    search->spikes.count = kept;
}

spike_list spikes_search(const struct diagnosis_input *input)
{
    AUTO_FREE double *levels = memory_zeroed(input->history->log.bins + 1, sizeof(double));
    struct search search = {input, levels};
    bool is_scoped = scope_limits_threads(input->context->scope);
    examine_programs(&search);
    examine_each(&search, SPIKE_IRQ, TRACK_IRQ);
    vec_each (thread_set, &input->history->thread_sets)
        if ((*thread_set)->in_scope && (is_scoped || !(*thread_set)->is_niced))
            examine_one(&search, SPIKE_QUEUE, &(*thread_set)->tracks[TRACK_QUEUED]);
    if (!is_scoped)
        examine_each(&search, SPIKE_CPU, TRACK_CPU);
    examine_each(&search, SPIKE_FIGURE, TRACK_CLAIMED);
    drop_flukes(&search);
    return search.spikes;
}
