/* The interrupts on top of whatever a CPU runs. Time goes to the innermost one. */
#include "base/memory.h"
#include "ledger/state.h"

/* A softirq that starts this soon after an interrupt's end ran on the way out of it. One that
 * starts later was raised by the thread's own system call, as on a loopback socket. */
#define TAIL_NS (10 * US)

/* Handlers that share a line have one number and different names. */
const struct irq *irq_identify(struct ledger *ledger, const struct event *event)
{
    const char *name = event->name ? event->name : "";
    for (uint64_t key = (uint64_t)event->value << 16 ^ (uint64_t)event->flags << 8;; key++) {
        struct irq *irq = map_get(&ledger->irqs_by_key, key);
        if (!irq) {
            irq = NEW(struct irq);
            *irq = (struct irq){(uint32_t)ledger->irqs.count, event->flags, event->value, name,
                                strcasestr(name, "timer") != NULL};
            vec_push(&ledger->irqs, irq);
            map_put(&ledger->irqs_by_key, key)->pointer = irq;
        }
        if (irq->class == event->flags && irq->number == event->value &&
            (irq->name == name || strcmp(irq->name, name) == 0))
            return irq;
    }
}

/* Moves the CPU's edge to `to_ns`, giving the time to the open handler if there is one. */
void irq_advance(struct ledger *ledger, struct cpu *cpu, int64_t to_ns, bool finished)
{
    if (cpu->depth) {
        struct irq_frame *frame = &cpu->frames[cpu->depth - 1];
        int64_t length_ns = to_ns - cpu->edge_ns;
        bool lands = cpu->task && !(cpu->task->is_ksoftirqd && frame->irq->class == IRQ_SOFT);
        frame->spent_ns += length_ns;
        cpu->irq_ns += length_ns;
        cpu->stolen_ns += lands ? length_ns : 0;
        struct irq_span span = {
            .start_ns = cpu->edge_ns,
            .end_ns = to_ns,
            .whole_ns = finished ? frame->spent_ns : -1,
            .cpu = cpu->id,
            .irq = frame->irq,
            .victim = lands ? &cpu->task->thread : NULL,
            .uninvited = frame->uninvited,
        };
        EMIT(ledger, irq_span, &span);
    }
    cpu->edge_ns = to_ns;
}

/* Hardirqs run with interrupts off. All that can be inside one is the handler of a device behind
 * it, which it calls at once. Anything else means that an exit is missing. */
static bool can_nest(const struct ledger *ledger, const struct cpu *cpu, const struct irq *irq)
{
    if (!cpu_is_in_hardirq(cpu))
        return !cpu->depth || irq->class != IRQ_SOFT;
    return irq->class == IRQ_DEVICE && irq != cpu->frames[cpu->depth - 1].irq &&
           cpu->depth < IRQ_DEPTH && ledger->now_ns - cpu->edge_ns <= MS;
}

void irq_enter(struct ledger *ledger, struct cpu *cpu, const struct event *event)
{
    if (cpu->overflowing)
        return; /* its exit is among the lost */
    const struct irq *irq = irq_identify(ledger, event);
    bool soft = irq->class == IRQ_SOFT;
    if (!can_nest(ledger, cpu, irq))
        cpu_stumble(ledger, cpu);
    irq_advance(ledger, cpu, ledger->now_ns, false);
    cpu->frames[cpu->depth++] = (struct irq_frame){
        .irq = irq,
        .uninvited = !soft || cpu->irq_tail_ns >= ledger->now_ns - TAIL_NS,
    };
}

struct irq_span ledger_open_irq(const struct ledger *ledger, int id)
{
    const struct cpu *cpu = cpu_find(ledger, id);
    if (!cpu || !cpu->depth)
        return (struct irq_span){0};
    return (struct irq_span){cpu->edge_ns, ledger->now_ns, -1, id, cpu->frames[cpu->depth - 1].irq};
}

void irq_exit(struct ledger *ledger, struct cpu *cpu, const struct event *event)
{
    if (!cpu->depth || cpu_is_in_hardirq(cpu) == (event->flags == IRQ_SOFT)) {
        cpu_stumble(ledger, cpu);
        return;
    }
    irq_advance(ledger, cpu, ledger->now_ns, true);
    if (cpu->frames[--cpu->depth].uninvited && !cpu->depth)
        cpu->irq_tail_ns = ledger->now_ns;
}
