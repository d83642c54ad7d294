#include "analysis/profile/evidence.h"

/* A damaged file can hold any number. */
static void add_up(int64_t *sum, int64_t more)
{
    *sum += min64(more, EVENT_MAX_TIME_NS - *sum);
}

static bool is_ours(const struct source_info *info)
{
    return info->sampled_count && info->sampled[0].traits & TRAIT_OURS;
}

static bool is_in_scope(struct scope *scope, const struct mark *mark)
{
    return scope_has_cpu(scope, mark->cpu) &&
           (!scope_limits_threads(scope) ||
            (mark->thread && scope_has_thread(scope, mark->thread)));
}

/* Where the ledger can tell, the idle task's samples count only if a softirq had work to do. */
bool evidence_admits(const struct analysis_context *context, const struct mark *sample)
{
    return is_in_scope(context->scope, sample) &&
           (sample->tid != 0 || sample->in_softirq || !is_ours(context->info));
}

void evidence_init(struct evidence *evidence, const struct analysis_context *context)
{
    evidence->context = context;
    evidence->is_ours = is_ours(context->info);
    evidence->lanes.start_ns = context->start_ns;
    evidence->switches.lanes = &evidence->lanes;
    struct marked before = ledger_marked(context->ledger);
    evidence->expected =
        (struct expected_samples){&evidence->lanes, context, ratio(before.rate, MARK_PARTS)};
    for (int cpu = 0; cpu < ledger_cpu_limit(context->ledger); cpu++) {
        struct marked_cpu gap = ledger_marked_cpu(context->ledger, cpu);
        vec_push(&evidence->expected.cpus, (struct cpu_expected){0, gap.is_throttled, gap.is_full});
    }
    evidence->had_samples = before.has_samples;
    evidence->switches.count = before.has_switches;
    evidence->switches.by_cpu = before.by_cpu;
    for (size_t slot = 0; before.has_switches && slot < ledger_slots(context->ledger); slot++) {
        struct mark in = {context->start_ns, before.by_cpu,
                          .thread = ledger_thread(context->ledger, slot), .kind = MARK_IN};
        if (in.thread && ledger_is_marked_in(context->ledger, in.thread, &in.cpu) &&
            is_in_scope(context->scope, &in)) {
            in.tid = in.thread->tid;
            switches_take(&evidence->switches, &in);
        }
    }
}

static void add_at(struct evidence *evidence, const struct mark *mark, size_t figure)
{
    struct stretch instant = {mark->tid, mark->cpu, mark->time_ns, mark->time_ns};
    lanes_add(&evidence->lanes, &instant, figure, 1);
}

static void take_sample(struct evidence *evidence, const struct mark *mark)
{
    const struct sampled_event *sampled = &evidence->context->info->sampled[mark->event];
    struct event_evidence *event = &evidence->events[mark->event];
    double period = (double)mark->value;
    /* System-wide, perf starts its dummy event, and so the switches, 50 ms or more before. */
    if (evidence->samples++ == 0 && !evidence->had_samples &&
        sampled->traits & TRAIT_STARTED_LATE && evidence->switches.by_cpu)
        switches_restart(&evidence->switches, mark->time_ns);
    *vec_at(&evidence->sampled_ns, mark->cpu + 1) = mark->time_ns;

    if (!evidence_admits(evidence->context, mark))
        return;

    event->received++;
    event->idle += mark->tid == 0;
    event->weight += period;
    if (sampled->traits & TRAIT_FREQUENCY && !(sampled->traits & TRAIT_ADAPTIVE) &&
        period * (double)sampled->interval > 2 * FASTEST_HZ)
        event->runaway_weight += period;
    if (mark->tid == 0)
        return;
    add_at(evidence, mark, figure_of(FIGURE_RECEIVED, (size_t)mark->event));
    event->unvouched += !mark->was_running;
    if (!mark->was_running && evidence->is_ours)
        add_at(evidence, mark, FIGURE_DUE);
}

/* The record comes when there is room again, so the loss began after the CPU's last sample. */
static void take_loss(struct evidence *evidence, const struct mark *mark)
{
    struct stretch stretch = {-1, mark->cpu, *vec_at(&evidence->sampled_ns, mark->cpu + 1),
                              mark->time_ns};
    add_up(&evidence->lost, mark->value);
    lanes_add(&evidence->lanes, &stretch, FIGURE_LOSS, (double)mark->value);
}

static void take_reading(struct event_evidence *event, double periods)
{
    event->last_count = (struct count){event->last_count.periods + periods, event->all};
    if (event->readings++ == 0)
        event->first_count = event->last_count;
}

static void take_of_event(struct event_evidence *event, const struct mark *mark, bool in_scope)
{
    double value = (double)mark->value;
    event->all += mark->kind == MARK_SAMPLE || mark->kind == MARK_EXCLUDED;
    if (mark->kind == MARK_THROTTLE)
        event->throttles += in_scope || mark->tid < 0;
    else if (mark->kind == MARK_LOST_IN_ALL)
        add_up(&event->lost_in_all, mark->value);
    else if (mark->kind == MARK_DROPPED && (in_scope || mark->tid < 0))
        add_up(&event->dropped, mark->value);
    else if (mark->kind == MARK_COUNTED && mark->tid < 0)
        take_reading(event, value / MARK_PARTS);
    else if (mark->kind == MARK_COUNTED && mark->tid && in_scope)
        event->counted += value / MARK_PARTS;
    else if (mark->kind == MARK_ENABLED)
        event->enabled_ns += value;
    else if (mark->kind == MARK_RUNNING)
        event->running_ns += value;
}

void evidence_take(struct evidence *evidence, const struct mark *mark)
{
    bool in_scope = is_in_scope(evidence->context->scope, mark);
    if (mark->event >= 0 && evidence->context->info->sampled[mark->event].traits & TRAIT_MEMBER) {
        evidence->events[mark->event].received +=
            mark->kind == MARK_SAMPLE && evidence_admits(evidence->context, mark);
        return;
    }
    if (mark->time_ns) {
        evidence->start_ns = evidence->start_ns ? evidence->start_ns : mark->time_ns;
        evidence->end_ns = mark->time_ns;
    }
    evidence->records += (mark->time_ns && mark->kind <= MARK_OTHER) || mark->kind == MARK_SAMPLE;
    if (mark->kind == MARK_SAMPLE)
        take_sample(evidence, mark);
    else if (mark->kind == MARK_LOST)
        take_loss(evidence, mark);
    else if (mark->kind == MARK_LOST_IN_ALL)
        add_up(&evidence->lost_in_all, mark->value);
    else if (mark->kind == MARK_EXCLUDED && in_scope && mark->was_running)
        add_at(evidence, mark, FIGURE_EXCLUDED);
    if (mark->event >= 0)
        take_of_event(&evidence->events[mark->event], mark, in_scope);

    struct mark scoped = *mark;
    scoped.tid = in_scope ? mark->tid : 0;
    if (evidence->is_ours)
        expected_take_mark(&evidence->expected, mark);
    else
        switches_take(&evidence->switches, &scoped);
}

void evidence_end_thread(struct evidence *evidence, const struct thread *thread)
{
    const struct analysis_context *context = evidence->context;
    evidence->threads += scope_has_thread(context->scope, thread);
    lanes_name(&evidence->lanes, thread->tid, thread->name, !ledger_is_cutting(context->ledger));
}

void evidence_finish(struct evidence *evidence, const struct period *period)
{
    /* The samples of tracepoints share the ring. */
    int64_t others = max64(0, period_samples(evidence->context->info, period) - evidence->samples);
    evidence->samples += others;
    evidence->records += others;
    /* perf's totals of loss are those of the whole file, and a counter's first reading covers all
     * since the one before. */
    for (struct event_evidence *event = evidence->events; event < evidence->events + SAMPLED_MOST;
         event++) {
        event->lost_in_all = period->partial ? 0 : event->lost_in_all;
        if (period->start_ns == period->window_ns &&
            !or_zero(evidence->context->info->part_offset_ns))
            event->first_count = (struct count){0};
    }
    if (period->partial) {
        evidence->lost_in_all = 0;
        evidence->start_ns = period->start_ns;
        evidence->end_ns = period->end_ns;
    }
    switches_finish(&evidence->switches, evidence->end_ns, period->partial && !evidence->lost);
}

void evidence_free(struct evidence *evidence)
{
    vec_free(&evidence->sampled_ns);
    vec_free(&evidence->expected.cpus);
    switches_free(&evidence->switches);
    lanes_free(&evidence->lanes);
}
