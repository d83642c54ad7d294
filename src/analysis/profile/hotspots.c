#include "analysis/profile/hotspots.h"

#include "analysis/profile/function.h"
#include "analysis/waits/signs.h"

#define LEAST_SAMPLES 10

struct account {
    struct map weights; /* by stack */
    struct sample_sum sum;
};

struct hotspots {
    struct analysis analysis;
    VEC(struct account) accounts; /* by slot */
    VEC(struct hot_thread) threads;
    struct strpool strings;
};

static void on_mark(struct sink *sink, const struct mark *mark)
{
    struct hotspots *hotspots = (struct hotspots *)sink;
    if (mark->kind != MARK_SAMPLE || !mark->thread || !mark->stack || mark->event != 0 ||
        !sampled_follows_time(hotspots->analysis.context.info->sampled))
        return;
    struct account *account = vec_at(&hotspots->accounts, mark->thread->slot);
    struct sample_sum sample = sample_sum_of(min64(mark->value, EVENT_MAX_LOST));
    int64_t *weight = &map_put(&account->weights, (uintptr_t)mark->stack)->number;
    *weight = min64(EVENT_MAX_TIME_NS, *weight + (int64_t)sample.weight);
    sample_sum_add(&account->sum, sample);
}

struct hotspot hotspot_of(const struct stack *stack, struct strpool *strings)
{
    const struct frame *leaf = *stack_frames(stack);
    struct function function = function_of(leaf, strings);
    struct hotspot spot = {function_name(&function)};
    stack_each (frame, stack) {
        if (signs_is_own(frame)) {
            spot.caller = frame == leaf ? NULL : frame->symbol;
            break;
        }
    }
    return spot;
}

static int compare_spots(const void *left, const void *right)
{
    const struct hotspot *a = left, *b = right;
    return a->share != b->share ? compare_reals(b->share, a->share) : strcmp(a->symbol, b->symbol);
}

static void add_thread(struct hotspots *hotspots, int32_t tid, const struct account *account)
{
    VEC(struct hotspot) spots = {0};
    struct map numbers = {0};
    map_each (entry, &account->weights) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the key was a pointer */
        const struct stack *stack = (const void *)(uintptr_t)entry->key;
        struct hotspot spot = hotspot_of(stack, &hotspots->strings);
        size_t index = map_index(&numbers, map_pair((uintptr_t)spot.symbol, (uintptr_t)spot.caller),
                                 spots.count);
        struct hotspot *sum = vec_at(&spots, index);
        spot.share = sum->share + (double)entry->number / account->sum.weight;
        *sum = spot;
    }
    vec_sort(&spots, compare_spots);
    struct hot_thread thread = {tid, account->sum.count};
    for (size_t i = 0; i < HOTSPOTS && i < spots.count; i++)
        thread.spots[i] = spots.items[i];
    vec_push(&hotspots->threads, thread);
    vec_free(&spots);
    map_free(&numbers);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct hotspots *hotspots = (struct hotspots *)sink;
    struct account *account = vec_at(&hotspots->accounts, thread->slot);
    if (account->sum.count >= LEAST_SAMPLES)
        add_thread(hotspots, thread->tid, account);
    map_free(&account->weights);
    *account = (struct account){0};
}

static void finish(struct analysis *analysis, const struct period *period)
{
}

static void release(struct analysis *analysis)
{
    struct hotspots *hotspots = (struct hotspots *)analysis;
    vec_each (account, &hotspots->accounts)
        map_free(&account->weights);
    vec_free(&hotspots->accounts);
    vec_free(&hotspots->threads);
    strpool_free(&hotspots->strings);
}

struct analysis *hotspots_create(const struct analysis_context *context)
{
    static const struct analysis prototype = {
        .sink = {.mark = on_mark, .thread_done = on_done}, .finish = finish, .release = release};
    return analysis_create(sizeof(struct hotspots), &prototype, context);
}

const struct hot_thread *hotspots_of(const struct analysis *analysis, int64_t tid)
{
    const struct hot_thread *best = NULL;
    vec_each (thread, &((const struct hotspots *)analysis)->threads)
        if (thread->tid == tid && (!best || thread->samples > best->samples))
            best = thread;
    return best;
}
