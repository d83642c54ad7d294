#include "analysis/profile/dues.h"

void dues_take_span(struct dues *dues, const struct span *span)
{
    struct scope *scope = dues->context->scope;
    struct cpu_dues *cpu = vec_at(&dues->cpus, span->cpu);
    struct stretch stretch = {.cpu = span->cpu,
                              .start_ns = max64(span->start_ns, cpu->settled_ns),
                              .end_ns = span->end_ns};
    int64_t length_ns = stretch.end_ns - stretch.start_ns;
    cpu->settled_ns = max64(cpu->settled_ns, span->end_ns);
    if (length_ns <= 0 || span->term != TERM_RUNNING)
        return;
    dues->busy_ns += length_ns;
    if (!scope_has_cpu(scope, span->cpu) || !scope_has_thread(scope, span->thread))
        return;

    double due = ratio(length_ns, SECOND) * dues->hz;
    stretch.tid = span->thread->tid;
    lanes_add(dues->lanes, &stretch, FIGURE_LEDGER_NS, (double)length_ns);
    lanes_add(dues->lanes, &stretch, FIGURE_DUE, due);
    if (cpu->is_full || cpu->is_throttled) {
        lanes_add(dues->lanes, &stretch, cpu->is_full ? FIGURE_LOSS : FIGURE_THROTTLED_NS,
                  (double)length_ns);
        *(cpu->is_full ? &dues->lost : &dues->throttled) += due;
    }
}

/* The ledger books a span when it ends, but what holds for its first part is about to change. */
static struct cpu_dues *settle(struct dues *dues, int cpu)
{
    struct span open = ledger_open_span(dues->context->ledger, cpu);
    dues_take_span(dues, &open);
    return &dues->cpus.items[cpu];
}

void dues_take_mark(struct dues *dues, const struct mark *mark)
{
    if (mark->kind == MARK_RATE) {
        for (int cpu = 0; cpu < ledger_cpu_limit(dues->context->ledger); cpu++)
            settle(dues, cpu);
        dues->hz = ratio(mark->value, MARK_PARTS);
    } else if (mark->cpu < 0) {
        return;
    } else if (mark->kind == MARK_THROTTLE || mark->kind == MARK_UNTHROTTLE) {
        settle(dues, mark->cpu)->is_throttled = mark->kind == MARK_THROTTLE;
    } else if (mark->kind == MARK_FULL || mark->kind == MARK_ROOM) {
        struct cpu_dues *cpu = settle(dues, mark->cpu);
        cpu->is_full = mark->kind == MARK_FULL;
        cpu->is_throttled = false; /* its end may be among the lost */
    }
}
