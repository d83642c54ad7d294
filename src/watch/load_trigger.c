#include "watch/load_trigger.h"

#include "base/memory.h"
#include "base/units.h"

#define STEPS (SECOND / LOAD_TRIGGER_STEP_NS)

enum load { LOAD_BUSY, LOAD_IRQ, LOADS };

enum level { LEVEL_LOW, LEVEL_TURNED_DOWN, LEVEL_TOLD };

struct dial {
    int64_t booked_ns[LOADS];
    int64_t open_irq_ns;             /* in the span that is not booked yet */
    int64_t totals_ns[STEPS][LOADS]; /* at each of the last steps */
    int64_t second_ns[LOADS];
};

struct load_trigger {
    struct sink sink;
    const struct triggers *triggers;
    const struct alarm_sink *alarms;
    struct ledger *ledger;
    struct scope *scope;
    int64_t window_ns;
    VEC(struct dial) dials; /* by CPU */
    VEC(uint8_t) levels;    /* for each trigger, of the sum and then of each CPU */
    size_t step;
};

static int64_t busy_ns(const struct load_trigger *load_trigger, const struct span *span)
{
    if (span->term == TERM_RUNNING)
        return alarm_sink_takes(load_trigger->alarms, load_trigger->scope, span->thread)
                   ? span->end_ns - span->start_ns
                   : 0;
    return scope_limits_threads(load_trigger->scope) ? 0 : span->irq_ns;
}

static void on_cpu_span(struct sink *sink, const struct span *span)
{
    struct load_trigger *load_trigger = (struct load_trigger *)sink;
    struct dial *dial = vec_at(&load_trigger->dials, span->cpu);
    dial->booked_ns[LOAD_BUSY] += busy_ns(load_trigger, span);
    dial->open_irq_ns = 0;
}

static void on_irq_span(struct sink *sink, const struct irq_span *span)
{
    struct load_trigger *load_trigger = (struct load_trigger *)sink;
    struct dial *dial = vec_at(&load_trigger->dials, span->cpu);
    dial->open_irq_ns += span->end_ns - span->start_ns;
    if (!scope_limits_threads(load_trigger->scope) ||
        (span->victim && scope_has_thread(load_trigger->scope, span->victim)))
        dial->booked_ns[LOAD_IRQ] += span->end_ns - span->start_ns;
}

struct load_trigger *load_trigger_create(const struct triggers *triggers,
                                         const struct alarm_sink *alarms,
                                         const struct analysis_context *context)
{
    struct load_trigger *load_trigger = NEW(struct load_trigger);
    *load_trigger = (struct load_trigger){{.cpu_span = on_cpu_span, .irq_span = on_irq_span},
                                          triggers,
                                          alarms,
                                          context->ledger,
                                          context->scope,
                                          context->start_ns};
    return load_trigger;
}

void load_trigger_destroy(struct load_trigger *load_trigger)
{
    if (!load_trigger)
        return;
    vec_free(&load_trigger->dials);
    vec_free(&load_trigger->levels);
    free(load_trigger);
}

static bool is_wanted(const struct load_trigger *load_trigger)
{
    return triggers_have(load_trigger->triggers, TRIGGER_CPU) ||
           triggers_have(load_trigger->triggers, TRIGGER_IRQ);
}

void load_trigger_attach(struct load_trigger *load_trigger)
{
    if (is_wanted(load_trigger))
        ledger_attach(load_trigger->ledger, &load_trigger->sink);
}

/* The open span is only believed, and may yet be booked otherwise; hence the bounds. */
static void read_dial(struct load_trigger *load_trigger, int cpu)
{
    struct dial *dial = vec_at(&load_trigger->dials, cpu);
    struct span open = ledger_open_span(load_trigger->ledger, cpu);
    open.start_ns = max64(open.start_ns, load_trigger->window_ns);
    open.irq_ns = dial->open_irq_ns;
    for (int load = 0; load < LOADS; load++) {
        int64_t total_ns =
            dial->booked_ns[load] + (load == LOAD_BUSY ? busy_ns(load_trigger, &open) : 0);
        int64_t *before_ns = &dial->totals_ns[load_trigger->step][load];
        dial->second_ns[load] = max64(0, min64(SECOND, total_ns - *before_ns));
        *before_ns = total_ns;
    }
}

static void describe(const struct load_trigger *load_trigger, struct alarm *alarm)
{
    bool of_threads = scope_limits_threads(load_trigger->scope);
    int64_t length_ns = alarm->end_ns - alarm->start_ns;
    struct phrase share = units_percent(ratio(alarm->value_ns, length_ns));
    AUTO_FREE char *place = alarm->cpu != NO_VALUE   ? memory_printf("CPU %d", (int)alarm->cpu)
                            : alarm->trigger->pooled ? memory_printf("the average CPU")
                                                     : memory_printf("a CPU");
    if (alarm->trigger->kind == TRIGGER_IRQ)
        alarm_tell(alarm, "interrupts took %s of %s%s", share.text, place,
                   of_threads ? " from the threads in the scope" : "");
    else if (of_threads)
        alarm_tell(alarm, "the threads in the scope used %s of %s", share.text, place);
    else
        alarm_tell(alarm, "%s was %s busy", place, share.text);
    if (length_ns < SECOND)
        alarm_tell(alarm, " over the first %s", units_duration(length_ns).text);
    else
        alarm_tell(alarm, " over a second");
}

/* A `cpu` of -1 stands for the sum or the mean. */
static void judge(struct load_trigger *load_trigger, const struct trigger *trigger, int cpu,
                  int64_t value_ns, int64_t now_ns)
{
    size_t count = load_trigger->triggers->list.count;
    uint8_t *level =
        vec_at(&load_trigger->levels,
               (size_t)(cpu + 1) * count + (size_t)(trigger - load_trigger->triggers->list.items));
    if (value_ns <= trigger->limit_ns) {
        *level = LEVEL_LOW;
    } else if (*level != LEVEL_TOLD) {
        struct alarm alarm =
            alarm_create(trigger, max64(load_trigger->window_ns, now_ns - SECOND), now_ns);
        alarm.value_ns = value_ns;
        alarm.cpu = cpu < 0 ? NO_VALUE : cpu;
        alarm.is_repeat = *level == LEVEL_TURNED_DOWN;
        describe(load_trigger, &alarm);
        *level = load_trigger->alarms->raise(load_trigger->alarms->user, &alarm)
                     ? LEVEL_TOLD
                     : LEVEL_TURNED_DOWN;
    }
}

static bool counts(const struct load_trigger *load_trigger, int cpu)
{
    return ledger_has_cpu(load_trigger->ledger, cpu) && scope_has_cpu(load_trigger->scope, cpu);
}

static void judge_trigger(struct load_trigger *load_trigger, const struct trigger *trigger,
                          int64_t now_ns)
{
    enum load load = trigger->kind == TRIGGER_CPU ? LOAD_BUSY : LOAD_IRQ;
    bool sums = trigger->pooled || (load == LOAD_BUSY && scope_limits_threads(load_trigger->scope));
    int64_t sum_ns = 0, cpus = 0;
    for (int cpu = 0; cpu < ledger_cpu_limit(load_trigger->ledger); cpu++) {
        if (!counts(load_trigger, cpu))
            continue;
        int64_t value_ns = load_trigger->dials.items[cpu].second_ns[load];
        sum_ns += value_ns;
        cpus++;
        if (!sums)
            judge(load_trigger, trigger, cpu, value_ns, now_ns);
    }
    if (sums && cpus)
        judge(load_trigger, trigger, -1, trigger->pooled ? sum_ns / cpus : sum_ns, now_ns);
}

void load_trigger_step(struct load_trigger *load_trigger, int64_t now_ns)
{
    if (!is_wanted(load_trigger))
        return;
    for (int cpu = 0; cpu < ledger_cpu_limit(load_trigger->ledger); cpu++)
        if (counts(load_trigger, cpu))
            read_dial(load_trigger, cpu);
    load_trigger->step = (load_trigger->step + 1) % STEPS;
    vec_each (trigger, &load_trigger->triggers->list)
        if (trigger->kind == TRIGGER_CPU || trigger->kind == TRIGGER_IRQ)
            judge_trigger(load_trigger, trigger, now_ns);
}
