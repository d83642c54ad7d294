#include "capture/inspect/inspector.h"

#include <time.h>

#include "base/memory.h"
#include "capture/inspect/cgroup_limits.h"
#include "capture/inspect/goroutine_waits.h"
#include "capture/inspect/listeners.h"
#include "capture/inspect/sleep_owners.h"
#include "capture/inspect/sleep_stacks.h"

struct pace {
    int64_t round_ns;
    int64_t slow_rounds;  /* limits and sockets change slowly, and are read in one of this many */
    int64_t budget_share; /* a budget grows by one part in this many of the time that passes */
};

static const struct pace usual_pace = {100 * MS, 3, 200};
static const struct pace detailed_pace = {20 * MS, 12, 20};
/* It has a round in each second's poll, and so one before each interval's end. */
static const struct pace endless_pace = {900 * MS, 3, 2000};

/* Nor does the listing of very many threads take more than one part in this many. */
#define LISTING_SHARE 100

enum part { PART_OWNERS, PART_LIMITS, PART_LISTENERS, PART_STACKS, PART_GOROUTINES, PARTS };

/* What a budget starts with, and can save up. Stacks need the symbols of each new program. */
static const int64_t full_budgets_ns[PARTS] = {50 * MS, 20 * MS, 50 * MS, 150 * MS, 100 * MS};
/* For a scope, which is all that the user has asked about. */
#define NARROWED_FACTOR 4

struct inspector {
    struct inspection inspection;
    const struct live_options *options;
    const struct pace *pace;
    int64_t rounds, due_ns;
    int64_t debts_ns[PARTS];
    struct map owned, unwound; /* the sleeps that each part is done with */
    struct map goroutines_read_ns;
    struct cgroup_limits limits;
    struct listeners listeners;
};

bool inspection_may_go_on(const struct inspection *inspection)
{
    return units_clock_ns(CLOCK_THREAD_CPUTIME_ID) < inspection->limit_ns;
}

void inspection_forget_ended(const struct inspection *inspection, struct map *keys)
{
    struct map kept = {0};
    vec_each (thread, &inspection->threads) {
        const struct map_entry *entry =
            thread->is_asleep ? map_find(keys, view_sleep_key(thread)) : NULL;
        if (entry)
            map_put(&kept, entry->key)->number = entry->number;
    }
    map_free(keys);
    *keys = kept;
}

void inspection_tell(const struct inspection *inspection, const struct thread_view *thread,
                     struct event event)
{
    event.time_ns = event.time_ns ? event.time_ns : units_now_ns();
    event.tid = thread->tid;
    feed_add(inspection->feed, event);
}

int64_t inspection_tell_sleep(const struct inspection *inspection, const struct thread_view *thread)
{
    int64_t now_ns = units_now_ns();
    inspection_tell(inspection, thread,
                    (struct event){.time_ns = now_ns,
                                   .kind = EVENT_SLEEP,
                                   .value = now_ns - thread->sleep.start_ns,
                                   .current = thread->sleep.owner,
                                   .flags = thread->sleep.is_untimed ? SLEEP_IS_UNTIMED : 0});
    return now_ns;
}

struct inspector *inspector_create(struct feed *feed, struct backend *backend,
                                   struct symbols *symbols, const struct live_options *options)
{
    struct inspector *inspector = NEW(struct inspector);
    bool unwinds = options->stacks != STACKS_NONE && !options->frame_pointers;
    inspector->inspection =
        (struct inspection){feed, backend, unwinds ? symbols : NULL,
                            .is_endless = options->is_endless, .is_detailed = options->is_detailed};
    inspector->pace = options->is_detailed  ? &detailed_pace
                      : options->is_endless ? &endless_pace
                                            : &usual_pace;
    inspector->options = options;
    cgroup_limits_init(&inspector->limits);
    return inspector;
}

void inspector_destroy(struct inspector *inspector)
{
    if (!inspector)
        return;
    map_free(&inspector->owned);
    map_free(&inspector->unwound);
    map_free(&inspector->goroutines_read_ns);
    cgroup_limits_free(&inspector->limits);
    listeners_free(&inspector->listeners);
    vec_free(&inspector->inspection.threads);
    free(inspector);
}

static int compare_threads(const void *left, const void *right)
{
    const struct thread_view *a = left;
    const struct thread_view *b = right;
    if (a->in_scope != b->in_scope)
        return b->in_scope - a->in_scope;
    return a->pid != b->pid ? compare64(b->pid, a->pid) : compare64(a->tid, b->tid);
}

static void run_part(struct inspector *inspector, enum part part)
{
    struct inspection *inspection = &inspector->inspection;
    /* What these two read is booked to threads as they were, with no check that they still are. */
    bool is_slow_round =
        inspector->rounds % inspector->pace->slow_rounds == 0 && !inspection->feed->is_late;
    if (part == PART_OWNERS)
        sleep_owners_inspect(inspection, &inspector->owned);
    else if (part == PART_LIMITS && is_slow_round)
        cgroup_limits_inspect(&inspector->limits, inspection);
    else if (part == PART_LISTENERS && is_slow_round)
        listeners_inspect(&inspector->listeners, inspection);
    else if (part == PART_STACKS && inspection->symbols)
        sleep_stacks_inspect(inspection, &inspector->unwound);
    else if (part == PART_GOROUTINES && inspection->symbols)
        goroutine_waits_inspect(inspection, &inspector->goroutines_read_ns);
}

void inspector_step(struct inspector *inspector, int64_t window_ns, int64_t seen_ns,
                    int64_t pause_ns)
{
    struct inspection *inspection = &inspector->inspection;
    int64_t now_ns = units_now_ns();
    if (now_ns < inspector->due_ns)
        return;
    int64_t earned_ns = (now_ns - inspection->now_ns) / inspector->pace->budget_share;
    int64_t start_ns = units_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    inspection->window_ns = window_ns;
    inspection->now_ns = now_ns;
    inspection->seen_ns = inspection->feed->is_late ? seen_ns : now_ns;
    inspection->pause_ns = pause_ns;
    inspection->threads.count = 0;
    inspection->is_narrowed =
        inspector->options->list_threads(inspector->options->context, &inspection->threads);
    vec_sort(&inspection->threads, compare_threads);
    int64_t used_ns = units_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    inspector->due_ns =
        now_ns + max64(inspector->pace->round_ns, (used_ns - start_ns) * LISTING_SHARE);

    for (enum part part = 0; part < PARTS; part++) {
        int64_t *debt_ns = &inspector->debts_ns[part];
        *debt_ns = max64(0, *debt_ns - earned_ns);
        start_ns = used_ns;
        inspection->limit_ns =
            start_ns + full_budgets_ns[part] * (inspection->is_narrowed ? NARROWED_FACTOR : 1) -
            *debt_ns;
        if (inspection->limit_ns > start_ns)
            run_part(inspector, part);
        used_ns = units_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        *debt_ns += used_ns - start_ns;
    }
    inspector->rounds++;
}
