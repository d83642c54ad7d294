/* A source that is not strict reports a loss, or betrays a missed switch, only at the CPU's next
 * event. So the end of a part of a file is sure only once the events after it have been seen. */
#include "ledger/state.h"

static bool all_confirmed(const struct ledger *ledger)
{
    vec_each (cpu, &ledger->cpus)
        if (*cpu && (*cpu)->known && (*cpu)->lookahead != LOOKAHEAD_CONFIRMED)
            return false;
    return true;
}

static void feed_now(struct ledger *ledger, const struct event *later, struct event *gap)
{
    *gap = *later;
    gap->time_ns = ledger->now_ns;
    ledger_feed(ledger, gap);
}

/* It has only some tasks, so that a CPU was heard from since proves nothing. */
static void doubt_unconfirmed(struct ledger *ledger, const struct event *later, struct event *gap)
{
    feed_now(ledger, later, gap);
    vec_each (cpu, &ledger->cpus)
        if (*cpu && (*cpu)->lookahead == LOOKAHEAD_HEARD)
            (*cpu)->lookahead = LOOKAHEAD_NONE;
}

bool ledger_confirm(struct ledger *ledger, const struct event *later, struct event *gap)
{
    struct cpu *cpu = cpu_find(ledger, later->cpu);
    gap->kind = 0;
    if (later->kind == EVENT_GAP && later->flags == GAP_ALL)
        return true; /* nothing beyond it can tell */
    if (later->kind == EVENT_GAP && later->flags == GAP_PARTIAL)
        doubt_unconfirmed(ledger, later, gap);
    if (!cpu || cpu->lookahead == LOOKAHEAD_CONFIRMED ||
        (later->kind == EVENT_GAP && later->flags >= GAP_UNPLACED && later->flags != GAP_SWITCH))
        return false;
    if (later->kind == EVENT_GAP) {
        if (later->flags == GAP_SWITCH ||
            (cpu->lookahead == LOOKAHEAD_NONE && later->flags == GAP_LOST))
            feed_now(ledger, later, gap);
    } else if (later->kind == EVENT_SWITCH) {
        exec_notice(ledger, cpu->id, later->current);
        if (cpu->known && !cpu_is_running(cpu, later->current)) {
            *gap = (struct event){.time_ns = ledger->now_ns,
                                  .cpu = later->cpu,
                                  .kind = EVENT_GAP,
                                  .flags = GAP_SWITCH};
            cpu_contradict(ledger, cpu);
        }
    } else {
        cpu->lookahead = LOOKAHEAD_HEARD;
        return false;
    }
    cpu->lookahead = LOOKAHEAD_CONFIRMED;
    return all_confirmed(ledger);
}
