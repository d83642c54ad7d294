#include "analysis/replay/script.h"

#include "base/memory.h"

struct wake {
    uint32_t waker, span;
    int64_t time_ns;
    uint32_t action;
};

struct builder {
    struct script *script;
    const struct excerpt *excerpt;
    struct map sequences;          /* a serial to an index, plus 1 */
    VEC(struct script_span) spans; /* by thread, then in order */
    VEC(struct wake) wakes;        /* the same, by the waker */
    size_t next_wake;
    struct action open; /* the run so far */
};

static bool is_inside(const struct logged_span *span, const struct excerpt *excerpt)
{
    return span->start_ns < excerpt->end_ns &&
           (span->end_ns > excerpt->start_ns || span->start_ns == excerpt->start_ns);
}

static uint32_t sequence_of(struct builder *builder, uint32_t serial)
{
    struct script *script = builder->script;
    size_t index = map_index(&builder->sequences, serial, script->sequences.count);
    if (index == script->sequences.count) {
        const struct thread_activity *thread = graph_thread(script->graph, serial);
        thread = thread && !thread->pooled ? thread : NULL;
        vec_push(&script->sequences,
                 (struct sequence){thread,
                                   .affinity = affinities_add(&script->affinities,
                                                              thread ? thread->affinity : NULL)});
    }
    return (uint32_t)index;
}

static struct logged_span cut(struct builder *builder, struct logged_span span)
{
    const struct excerpt *excerpt = builder->excerpt;
    const struct map_entry *waker =
        span.ending == ENDED_BY_THREAD ? map_find(&builder->sequences, span.waker) : NULL;
    if (span.end_ns > excerpt->end_ns)
        span.ending = ENDED_BY_NOTHING;
    else if (span.ending == ENDED_BY_THREAD && !waker)
        span.ending = ENDED_FROM_OUTSIDE;
    span.waker = waker && span.ending == ENDED_BY_THREAD ? (uint32_t)waker->number : 0;
    span.thread = sequence_of(builder, span.thread);
    span.start_ns = max64(span.start_ns, excerpt->start_ns) - excerpt->start_ns;
    span.end_ns = min64(span.end_ns, excerpt->end_ns) - excerpt->start_ns;
    return span;
}

static void gather_spans(struct builder *builder, struct span_log *log)
{
    index_list starts = {0};
    for (size_t i = 0; i < log->spans.count; i++) {
        const struct logged_span *span = paged_get(&log->spans, i);
        if (is_inside(span, builder->excerpt)) {
            uint32_t sequence = sequence_of(builder, span->thread);
            ++*vec_at(&starts, sequence);
        }
    }
    uint32_t count = 0;
    vec_each (start, &starts) {
        count += *start;
        *start = count - *start;
    }
    vec_reserve(&builder->spans, count);
    builder->spans.count = count;
    for (size_t i = 0; i < log->spans.count; i++) {
        const struct logged_span *span = paged_get(&log->spans, i);
        if (count && is_inside(span, builder->excerpt)) {
            struct logged_span own = cut(builder, *span);
            builder->spans.items[starts.items[own.thread]++] = (struct script_span){own};
        }
    }
    vec_free(&starts);
}

/* A thread's first span may be a run that it was queued for since before the excerpt. */
static void find_gaps(struct builder *builder)
{
    vec_each (span, &builder->spans) {
        const struct logged_span *own = &span->logged;
        struct sequence *sequence = &builder->script->sequences.items[own->thread];
        if (span == builder->spans.items || span[-1].logged.thread != own->thread)
            sequence->end_ns = sequence->start_ns =
                sequence->thread && own->term == TERM_RUNNING
                    ? min64(own->start_ns,
                            max64(0, sequence->thread->start_ns - builder->excerpt->start_ns))
                    : own->start_ns;
        span->gap_ns = max64(0, own->start_ns - sequence->end_ns);
        sequence->end_ns = own->end_ns;
    }
}

static int compare_wakes(const void *left, const void *right)
{
    const struct wake *a = left, *b = right;
    return a->waker != b->waker       ? compare64(a->waker, b->waker)
           : a->time_ns != b->time_ns ? compare64(a->time_ns, b->time_ns)
                                      : compare64(a->span, b->span);
}

static const struct wait_site *site_of(const struct graph *graph, const struct logged_span *span)
{
    return span->place < graph->sites.count && graph->sites.items[span->place].place
               ? &graph->sites.items[span->place]
               : NULL;
}

/* The kernel's threads pass on what a device or a peer did, and are no cause of their own. */
static void gather_wakes(struct builder *builder)
{
    const struct script *script = builder->script;
    vec_each (span, &builder->spans) {
        struct logged_span *own = &span->logged;
        if (!own->waker)
            continue;
        const struct thread_activity *thread = script->sequences.items[own->thread].thread,
                                     *waker = script->sequences.items[own->waker - 1].thread;
        const struct wait_site *site = site_of(script->graph, own);
        if ((site && (site->reason == REASON_IO || site->reason == REASON_MEMORY)) ||
            (waker && waker->kernel && !(thread && thread->kernel)) ||
            own->waker - 1 == own->thread)
            own->ending = ENDED_FROM_OUTSIDE;
        else
            vec_push(&builder->wakes,
                     (struct wake){own->waker - 1, (uint32_t)(span - builder->spans.items),
                                   own->end_ns});
    }
    vec_sort(&builder->wakes, compare_wakes);
}

static uint32_t add_action(struct builder *builder, uint32_t number, enum action_kind kind,
                           int64_t start_ns, int64_t end_ns)
{
    struct script *script = builder->script;
    struct sequence *sequence = &script->sequences.items[number];
    uint32_t index = (uint32_t)script->actions.count;
    vec_push(&script->actions, (struct action){builder->open.run_ns, start_ns, end_ns,
                                               builder->open.stall_ns, .sequence = number,
                                               .previous = sequence->last, .kind = (uint8_t)kind});
    *(sequence->last ? &script_action(script, sequence->last)->next : &sequence->first) = index;
    sequence->last = index;
    builder->open = (struct action){0};
    return index;
}

/* Those up to `to_ns`, for which it has run since `from_ns`. */
static void add_wakes(struct builder *builder, uint32_t sequence, int64_t from_ns, int64_t to_ns)
{
    for (; builder->next_wake < builder->wakes.count; builder->next_wake++) {
        struct wake *wake = &builder->wakes.items[builder->next_wake];
        if (wake->waker != sequence || wake->time_ns > to_ns)
            break;
        builder->open.run_ns += max64(0, wake->time_ns - from_ns);
        from_ns = max64(from_ns, wake->time_ns);
        wake->action = add_action(builder, sequence, ACTION_WAKE, wake->time_ns, wake->time_ns);
    }
    builder->open.run_ns += max64(0, to_ns - from_ns);
}

static void add_span(struct builder *builder, struct script_span *span)
{
    struct script *script = builder->script;
    const struct logged_span *own = &span->logged;
    struct sequence *sequence = &script->sequences.items[own->thread];
    struct action *last = script_action(script, sequence->last);
    bool has_reservation = sequence->thread && sequence->thread->priority == DEADLINE_PRIORITY;
    *(last->kind == ACTION_SLEEP && !builder->open.run_ns ? &last->latency_ns
                                                          : &builder->open.stall_ns) +=
        span->stalled_ns;
    if (own->term == TERM_RUNNING) {
        add_wakes(builder, own->thread, own->start_ns, own->end_ns);
    } else if (own->term == TERM_THROTTLED && !has_reservation) {
        sequence->throttled_ns += own->end_ns - own->start_ns;
    } else {
        if (sequence->last || builder->open.run_ns)
            add_wakes(builder, own->thread, own->start_ns, own->start_ns);
        span->action = add_action(builder, own->thread, ACTION_SLEEP, own->start_ns, own->end_ns);
        script_action(script, span->action)->site = site_of(script->graph, own);
        script_action(script, span->action)->ending = own->ending;
    }
}

static void add_actions(struct builder *builder)
{
    struct script *script = builder->script;
    vec_reserve(&script->actions, builder->spans.count + builder->wakes.count / 2 + 1);
    vec_push(&script->actions, (struct action){0});
    vec_each (span, &builder->spans) {
        uint32_t sequence = span->logged.thread;
        add_span(builder, span);
        if (span + 1 < builder->spans.items + builder->spans.count &&
            span[1].logged.thread == sequence)
            continue;
        add_wakes(builder, sequence, INT64_MAX, INT64_MAX);
        add_action(builder, sequence, ACTION_END, span->logged.end_ns, span->logged.end_ns);
    }
    vec_each (wake, &builder->wakes) {
        uint32_t index = builder->spans.items[wake->span].action;
        struct action *sleep = script_action(script, index);
        struct sequence *sequence = script_sequence_of(script, index);
        sleep->other = wake->action;
        script_action(script, wake->action)->other = index;
        script_action(script, wake->action)->site = sleep->site;
        /* It is born when its parent gets to it, which may be sooner. */
        sequence->start_ns = index == sequence->first ? 0 : sequence->start_ns;
    }
}

/* A thread's actions still stand side by side. */
static void add_samples(struct builder *builder, const struct span_log *log)
{
    struct script *script = builder->script;
    vec_each (sample, &log->samples) {
        int64_t time_ns = sample->time_ns - builder->excerpt->start_ns;
        const struct map_entry *entry = map_find(&builder->sequences, sample->thread);
        if (!entry || time_ns < 0 || time_ns >= script->length_ns)
            continue;
        const struct sequence *sequence = &script->sequences.items[entry->number - 1];
        size_t action = FIRST_WHERE(i, sequence->first, sequence->last,
                                    script->actions.items[i].start_ns > time_ns);
        vec_push(&script->samples, (struct action_sample){(uint32_t)action, sample->stack});
    }
}

static void sum_sequences(struct script *script)
{
    vec_each (sequence, &script->sequences) {
        sequence->run_ns = 0;
        sequence_each (action, script, sequence) {
            int64_t sleep_ns = action_sleep_ns(action);
            sequence->run_ns += action->run_ns;
            sequence->paced_ns += action->is_paced ? sleep_ns : 0;
            sequence->lock_ns += action_has_reason(action, REASON_LOCK) ? sleep_ns : 0;
            sequence->home_ns += action_is_at_home(action) ? sleep_ns : 0;
            const struct thread_activity *other =
                action->other ? script_sequence_of(script, action->other)->thread : NULL;
            sequence->delays += action_is_own_delay(action);
            sequence->exchanges += other && !other->kernel;
            sequence->own_ns += action_is_own_delay(action) ? sleep_ns : 0;
        }
    }
}

void script_build(struct script *script, const struct graph *graph, const struct cpu_numbers *cpus,
                  struct span_log *log, const struct excerpt *excerpt)
{
    int64_t length_ns = excerpt->end_ns - excerpt->start_ns;
    *script = (struct script){graph, length_ns, ratio(excerpt->stands_for_ns, length_ns)};
    struct builder builder = {script, excerpt};
    affinities_start(&script->affinities, cpus);
    gather_spans(&builder, log);
    affinities_finish(&script->affinities);
    find_gaps(&builder);
    script_find_idle_waits(script, builder.spans.items, builder.spans.count);
    gather_wakes(&builder);
    add_actions(&builder);
    add_samples(&builder, log);
    map_free(&builder.sequences);
    vec_free(&builder.spans);
    vec_free(&builder.wakes);

    script_find_quotas(script);
    script_split_loops(script);
    script_find_pacing(script);
    script_find_dependencies(script);
    sum_sequences(script);
}

uint32_t script_insert(struct script *script, uint32_t before, struct action action)
{
    uint32_t index = (uint32_t)script->actions.count;
    action.sequence = script_action(script, before)->sequence;
    action.previous = script_action(script, before)->previous;
    action.next = before;
    vec_push(&script->actions, action);
    *(action.previous ? &script_action(script, action.previous)->next
                      : &script_sequence_of(script, before)->first) = index;
    script_action(script, before)->previous = index;
    return index;
}

struct action *script_insert_await(struct script *script, uint32_t before, uint32_t awaited,
                                   unsigned outlooks)
{
    const struct action *other = script_action(script, awaited);
    int64_t time_ns = max64(other->start_ns,
                            script_action(script, script_action(script, before)->previous)->end_ns);
    uint32_t index = script_insert(script, before,
                                   (struct action){.start_ns = time_ns,
                                                   .end_ns = time_ns,
                                                   .site = other->site,
                                                   .other = awaited,
                                                   .kind = ACTION_AWAIT,
                                                   .outlooks = (uint8_t)outlooks});
    return script_action(script, index);
}

void script_free(struct script *script)
{
    vec_free(&script->actions);
    vec_free(&script->sequences);
    vec_free(&script->quotas);
    vec_free(&script->samples);
    affinities_free(&script->affinities);
}
