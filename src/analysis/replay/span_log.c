#include "analysis/replay/span_log.h"

#include "analysis/graph/activity.h"
#include "base/memory.h"
#include "base/random.h"

/* An excerpt is long enough for each of its threads to go round many times. */
#define LEAST_SPANS 8192
#define SPANS_PER_THREAD 32
#define MOST_SPANS (16 * (size_t)LEAST_SPANS)
#define MOST_RECENT (4 * (size_t)LEAST_SPANS)

#define MOST_EXCERPTS 8
/* For one question. With more there are fewer, so that all the replays cost a part of what reading
 * the trace did. */
#define FEWEST_EXCERPTS 3
#define KEPT_ONE_IN 6

struct logger {
    struct analysis analysis;
    const struct thread_history *thread_history;
    struct span_log log;
    int64_t open_ns;                 /* the start of the excerpt that is not closed yet */
    size_t open_spans, open_threads; /* in that */
    VEC(size_t) last_seen;           /* by slot: the number of the excerpt, plus 1 */
    size_t closed;
    VEC(struct logged_span) recent;    /* since then; most go with their excerpt as it closes */
    size_t swept_spans, swept_samples; /* how many the last sweep left */
    uint64_t random;
};

/* Of the two that stand for least, one is drawn by weight to stand for both. So a quiet phase, in
 * which one excerpt lasts long, is the last to go. */
static void drop_excerpt(struct logger *logger)
{
    struct span_log *log = &logger->log;
    struct excerpt *least = log->excerpts.items, *second = least + 1;
    for (struct excerpt *next = second + 1; next < log->excerpts.items + log->excerpts.count;
         next++) {
        struct excerpt **larger = least->stands_for_ns > second->stands_for_ns ? &least : &second;
        *larger = next->stands_for_ns < (*larger)->stands_for_ns ? next : *larger;
    }
    int64_t both_ns = least->stands_for_ns + second->stands_for_ns;
    struct excerpt *dropped =
        random_below(&logger->random, both_ns) < least->stands_for_ns ? second : least;
    least->stands_for_ns = second->stands_for_ns = both_ns;
    log->excerpts.count--;
    memmove(dropped, dropped + 1,
            (size_t)(log->excerpts.items + log->excerpts.count - dropped) * sizeof(*dropped));
}

static bool is_wanted(const struct logger *logger, int64_t start_ns, int64_t end_ns)
{
    const struct excerpt *excerpts = logger->log.excerpts.items;
    for (size_t i = logger->log.excerpts.count; i-- && start_ns <= excerpts[i].end_ns;)
        if (end_ns >= excerpts[i].start_ns)
            return true;
    return end_ns >= logger->open_ns;
}

static void keep_if_wanted(struct logger *logger, const struct logged_span *span)
{
    if (is_wanted(logger, span->start_ns, span->end_ns))
        paged_push(&logger->log.spans, span);
}

static void keep_recent(struct logger *logger)
{
    vec_each (span, &logger->recent)
        keep_if_wanted(logger, span);
    logger->recent.count = 0;
}

static void sweep_spans(struct logger *logger)
{
    struct paged old = logger->log.spans;
    logger->log.spans = PAGED(struct logged_span);
    for (size_t i = 0; i < old.count; i++)
        keep_if_wanted(logger, paged_get(&old, i));
    paged_free(&old);
    logger->swept_spans = logger->log.spans.count;
}

static void sweep_samples(struct logger *logger)
{
    struct span_log *log = &logger->log;
    logger->swept_samples = 0;
    vec_each (sample, &log->samples)
        if (is_wanted(logger, sample->time_ns, sample->time_ns))
            log->samples.items[logger->swept_samples++] = *sample;
    log->samples.count = logger->swept_samples;
}

static void close_excerpt(struct logger *logger, int64_t end_ns)
{
    if (end_ns <= logger->open_ns)
        return;
    vec_push(&logger->log.excerpts,
             (struct excerpt){logger->open_ns, end_ns, end_ns - logger->open_ns});
    logger->open_ns = end_ns;
    logger->open_spans = logger->open_threads = 0;
    logger->closed++;
    bool is_full = logger->log.excerpts.count > MOST_EXCERPTS;
    if (is_full)
        drop_excerpt(logger);
    keep_recent(logger);
    if (!is_full)
        logger->swept_spans = logger->log.spans.count;
    if (logger->log.spans.count > 2 * logger->swept_spans)
        sweep_spans(logger);
    if (2 * logger->log.samples.count > 3 * logger->swept_samples)
        sweep_samples(logger);
}

static void count(struct logger *logger, int64_t time_ns)
{
    if (++logger->open_spans >= LEAST_SPANS &&
        (logger->open_spans >= MOST_SPANS ||
         logger->open_spans >= SPANS_PER_THREAD * logger->open_threads) &&
        !ledger_is_cutting(logger->analysis.context.ledger))
        close_excerpt(logger, time_ns);
}

static enum sleep_end ending_of(const struct waker *waker)
{
    return !waker                           ? ENDED_BY_NOTHING
           : waker->kind == WOKEN_BY_THREAD ? ENDED_BY_THREAD
           : irq_is_timer(waker->irq)       ? ENDED_BY_TIMER
                                            : ENDED_FROM_OUTSIDE;
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct logger *logger = (struct logger *)sink;
    if (span->term == TERM_QUEUED)
        return;
    struct logged_span logged = {
        span->start_ns,    span->end_ns,       (uint32_t)span->thread->serial,
        .place = NO_PLACE, (int16_t)span->cpu, (uint8_t)span->term};
    if (span->term == TERM_BLOCKED) {
        logged.place = thread_history_latest(logger->thread_history)->place->index;
        logged.waker = span->waker ? (uint32_t)span->waker->serial : 0;
        logged.ending = (uint8_t)ending_of(span->waker);
    }
    if (logger->recent.count >= MOST_RECENT)
        keep_recent(logger);
    vec_push(&logger->recent, logged);
    size_t *seen = vec_at(&logger->last_seen, span->thread->slot);
    logger->open_threads += *seen != logger->closed + 1;
    *seen = logger->closed + 1;
    count(logger, span->end_ns);
}

/* A new thread sleeps until its parent wakes it, which has no span if it takes no time. */
static void on_wakeup(struct sink *sink, const struct queue_event *wakeup)
{
    if (wakeup->current && wakeup->thread->birth_ns == wakeup->time_ns)
        vec_push(&((struct logger *)sink)->recent,
                 (struct logged_span){wakeup->time_ns, wakeup->time_ns,
                                      (uint32_t)wakeup->thread->serial,
                                      (uint32_t)wakeup->current->serial, NO_PLACE, -1, TERM_BLOCKED,
                                      ENDED_BY_THREAD});
}

static void on_mark(struct sink *sink, const struct mark *mark)
{
    struct logger *logger = (struct logger *)sink;
    if (!activity_is_time_sample(mark, logger->analysis.context.info))
        return;
    vec_push(&logger->log.samples,
             (struct logged_sample){mark->time_ns, (uint32_t)mark->thread->serial, mark->stack});
    count(logger, mark->time_ns);
}

static void finish(struct analysis *analysis, const struct period *period)
{
    struct logger *logger = (struct logger *)analysis;
    close_excerpt(logger, period->end_ns);
    keep_recent(logger);
    vec_free(&logger->recent);
}

struct span_log *span_log_choose(struct analysis *analysis, size_t questions)
{
    struct logger *logger = (struct logger *)analysis;
    struct span_log *log = &logger->log;
    questions += !questions;
    size_t fewest = (size_t)max64(
        1, min64(FEWEST_EXCERPTS, (int64_t)(FEWEST_EXCERPTS * (size_t)2 / questions)));
    while (log->excerpts.count > fewest &&
           log->excerpts.count * KEPT_ONE_IN * questions > logger->closed)
        drop_excerpt(logger);
    /* Neighbours that stand only for themselves are one. */
    size_t kept = 0;
    vec_each (next, &log->excerpts) {
        struct excerpt *last = kept ? &log->excerpts.items[kept - 1] : NULL;
        if (last && last->end_ns == next->start_ns &&
            last->stands_for_ns + next->stands_for_ns == next->end_ns - last->start_ns)
            *last = (struct excerpt){last->start_ns, next->end_ns, next->end_ns - last->start_ns};
        else
            log->excerpts.items[kept++] = *next;
    }
    log->excerpts.count = kept;
    /* Each script goes through them all. */
    if (logger->closed > kept)
        sweep_spans(logger);
    return log;
}

static void release(struct analysis *analysis)
{
    struct logger *logger = (struct logger *)analysis;
    vec_free(&logger->log.excerpts);
    paged_free(&logger->log.spans);
    vec_free(&logger->recent);
    vec_free(&logger->log.samples);
    vec_free(&logger->last_seen);
}

struct analysis *span_log_create(const struct analysis_context *context,
                                 const struct thread_history *thread_history)
{
    static const struct analysis prototype = {
        .sink = {.thread_span = on_span, .wakeup = on_wakeup, .mark = on_mark},
        .finish = finish,
        .release = release,
    };
    struct logger *logger = analysis_create(sizeof(*logger), &prototype, context);
    logger->thread_history = thread_history;
    logger->open_ns = context->start_ns;
    logger->log.spans = PAGED(struct logged_span);
    return &logger->analysis;
}
