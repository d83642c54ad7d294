#include "tracepoint/tracepoint.h"

#include "base/units.h"
#include "base/util.h"

bool text_is(struct text text, const char *word)
{
    return text.start && text.length == strlen(word) && memcmp(text.start, word, text.length) == 0;
}

void tracepoint_classify(struct tracepoint *point, struct text event, bool has_vector)
{
    static const struct {
        const char *name;
        enum tracepoint_kind kind;
        enum irq_class class;
    } known[] = {
        {"sched_switch", TRACEPOINT_SWITCH},
        {"sched_waking", TRACEPOINT_WAKING},
        {"sched_wakeup", TRACEPOINT_WAKEUP},
        {"softirq_entry", TRACEPOINT_IRQ_ENTRY, IRQ_SOFT},
        {"softirq_exit", TRACEPOINT_IRQ_EXIT, IRQ_SOFT},
        {"irq_handler_entry", TRACEPOINT_IRQ_ENTRY, IRQ_DEVICE},
        {"irq_handler_exit", TRACEPOINT_IRQ_EXIT, IRQ_DEVICE},
        {"sched_migrate_task", TRACEPOINT_MIGRATE},
        {"sched_wakeup_new", TRACEPOINT_WAKEUP_NEW},
        {"sched_process_fork", TRACEPOINT_FORK},
        {"sched_process_exec", TRACEPOINT_EXEC},
        {"sched_process_exit", TRACEPOINT_EXIT},
        {"task_rename", TRACEPOINT_RENAME},
        {"cgroup_attach_task", TRACEPOINT_REGROUP},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (text_is(event, known[i].name)) {
            point->kind = known[i].kind;
            point->class = known[i].class;
            return;
        }
    }
    const char *bar = has_vector ? memrchr(event.start, '_', event.length) : NULL;
    struct text suffix = {bar, bar ? (size_t)(event.start + event.length - bar) : 0};
    point->kind = text_is(suffix, "_entry")  ? TRACEPOINT_IRQ_ENTRY
                  : text_is(suffix, "_exit") ? TRACEPOINT_IRQ_EXIT
                                             : TRACEPOINT_OTHER;
    point->class = IRQ_VECTOR;
    point->task.comm = (struct text){event.start, event.length - suffix.length};
}

/* The letters stand for the bits of the state word, lowest first. Old kernels print x for dead. */
static const char state_letters[] = "RSDTtXZPI";
static const enum task_state letter_states[] = {TASK_RUNNABLE, TASK_SLEEPING, TASK_UNINTERRUPTIBLE,
                                                TASK_STOPPED,  TASK_STOPPED,  TASK_DEAD,
                                                TASK_DEAD,     TASK_PARKED,   TASK_PARKED};

static enum task_state state_from_number(int64_t word, struct text comm)
{
    if ((word & 0xff) == 0)
        return TASK_RUNNABLE; /* higher bits are the mark of a preemption, wherever it is */
    if ((word & 0x402) == 0x402)
        return TASK_PARKED;
    /* 0x40 is dead up to 4.13 and parked since. Only a CPU's own threads park: migration/3. */
    if (word == 0x40 && !memchr(comm.start, '/', comm.length))
        return TASK_DEAD;
    return letter_states[1 + __builtin_ctzll((uint64_t)word)];
}

bool tracepoint_state(const struct tracepoint *point, bool shifted, enum task_state *state)
{
    const char *word = point->state.start;
    int64_t number = 0;
    if (!point->state.length)
        return false;
    if (!shifted && (word[0] == 'R' || (word[0] == 'S' && point->state.length == 1))) {
        *state = word[0] == 'R' ? TASK_RUNNABLE : TASK_SLEEPING;
        return true;
    }
    if (units_parse_integer(word, INT32_MAX, &number)) {
        *state = state_from_number(number, point->prev.comm);
        return true;
    }
    const char *letter = strchr(state_letters, word[0]);
    if (letter) {
        size_t index = (size_t)(letter - state_letters);
        *state = letter_states[index - (shifted && index > 0)];
        if (after_prefix(word, "D|N"))
            *state = TASK_PARKED;
        /* Before 4.14, a thread that was preempted on its way to sleep shows both. */
        if (word[point->state.length - 1] == '+')
            *state = TASK_RUNNABLE;
        return true;
    }
    /* Tools with the old table of letters print idle as W or K. */
    *state = word[0] == 'x' ? TASK_DEAD : TASK_PARKED;
    return strchr("xKW", word[0]) != NULL;
}
