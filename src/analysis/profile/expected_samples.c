#include "analysis/profile/expected_samples.h"

void expected_take_span(struct expected_samples *expected, const struct span *span)
{
    struct scope *scope = expected->context->scope;
    struct cpu_expected *cpu = vec_at(&expected->cpus, span->cpu);
    struct stretch stretch = {.cpu = span->cpu,
                              .start_ns = max64(span->start_ns, cpu->settled_ns),
                              .end_ns = span->end_ns};
    int64_t length_ns = stretch.end_ns - stretch.start_ns;
    cpu->settled_ns = max64(cpu->settled_ns, span->end_ns);
    if (length_ns <= 0 || span->term != TERM_RUNNING)
        return;
    expected->busy_ns += length_ns;
    if (!scope_has_cpu(scope, span->cpu) || !scope_has_thread(scope, span->thread))
        return;

    double due = ratio(length_ns, SECOND) * expected->hz;
    stretch.tid = span->thread->tid;
    lanes_add(expected->lanes, &stretch, FIGURE_LEDGER_NS, (double)length_ns);
    lanes_add(expected->lanes, &stretch, FIGURE_DUE, due);
    if (cpu->is_full || cpu->is_throttled) {
        lanes_add(expected->lanes, &stretch, cpu->is_full ? FIGURE_LOSS : FIGURE_THROTTLED_NS,
                  (double)length_ns);
        *(cpu->is_full ? &expected->lost : &expected->throttled) += due;
    }
}

/* The ledger books a span when it ends, but what holds for its first part is about to change. */
static struct cpu_expected *settle(struct expected_samples *expected, int cpu)
{
    struct span open = ledger_open_span(expected->context->ledger, cpu);
    expected_take_span(expected, &open);
    return &expected->cpus.items[cpu];
}

void expected_take_mark(struct expected_samples *expected, const struct mark *mark)
{
    if (mark->kind == MARK_RATE) {
        for (int cpu = 0; cpu < ledger_cpu_limit(expected->context->ledger); cpu++)
            settle(expected, cpu);
        expected->hz = ratio(mark->value, MARK_PARTS);
    } else if (mark->cpu < 0) {
        return;
    } else if (mark->kind == MARK_THROTTLE || mark->kind == MARK_UNTHROTTLE) {
        settle(expected, mark->cpu)->is_throttled = mark->kind == MARK_THROTTLE;
    } else if (mark->kind == MARK_FULL || mark->kind == MARK_ROOM) {
        struct cpu_expected *cpu = settle(expected, mark->cpu);
        cpu->is_full = mark->kind == MARK_FULL;
        cpu->is_throttled = false; /* its end may be among the lost */
    }
}
