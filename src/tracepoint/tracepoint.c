#include "tracepoint/tracepoint.h"

#include "base/map.h"
#include "base/util.h"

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
        {"hrtimer_start", TRACEPOINT_TIMER_START},
        {"hrtimer_expire_entry", TRACEPOINT_TIMER_ENTRY},
        {"hrtimer_expire_exit", TRACEPOINT_TIMER_EXIT},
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

const char *tracepoint_field(const struct tracepoint *pattern, enum role role)
{
    static const char *const irq_numbers[] = {
        [IRQ_DEVICE] = "irq", [IRQ_VECTOR] = "vector", [IRQ_SOFT] = "vec"};
    static const char *const fields[TRACEPOINT_KINDS][ROLES] = {
        [TRACEPOINT_SWITCH] = {[TASK_TID] = "next_pid",
                               "next_comm",
                               "prev_pid",
                               "prev_comm",
                               "prev_state",
                               "next_prio",
                               "prev_prio"},
        [TRACEPOINT_WAKING] = {[TASK_TID] = "pid", "comm", [NUMBER] = "target_cpu"},
        [TRACEPOINT_WAKEUP] = {[TASK_TID] = "pid", "comm", [NUMBER] = "target_cpu"},
        [TRACEPOINT_WAKEUP_NEW] = {[TASK_TID] = "pid", "comm", [NUMBER] = "target_cpu"},
        [TRACEPOINT_MIGRATE] = {[TASK_TID] = "pid", "comm", [NUMBER] = "dest_cpu"},
        [TRACEPOINT_FORK] = {[TASK_TID] = "child_pid", "child_comm"},
        [TRACEPOINT_EXEC] = {[TASK_TID] = "pid", [NUMBER] = "old_pid"},
        [TRACEPOINT_EXIT] = {[TASK_TID] = "pid"},
        [TRACEPOINT_RENAME] = {[TASK_TID] = "pid", "newcomm"},
        [TRACEPOINT_IRQ_ENTRY] = {[TASK_COMM] = "name"},
        [TRACEPOINT_REGROUP] = {[TASK_TID] = "pid"},
        [TRACEPOINT_TIMER_START] = {[NUMBER] = "hrtimer", "softexpires", "expires"},
        [TRACEPOINT_TIMER_ENTRY] = {[NUMBER] = "hrtimer", "now"},
        [TRACEPOINT_TIMER_EXIT] = {[NUMBER] = "hrtimer"},
    };
    if (role == OWNER || role == FLAGS)
        return role == OWNER ? "common_pid" : "common_flags";
    if (role == NUMBER && pattern->kind == TRACEPOINT_IRQ_ENTRY)
        return irq_numbers[pattern->class];
    return fields[pattern->kind][role];
}

void tracepoint_set_timer(struct tracepoint *point, uint64_t address, uint64_t at, uint64_t latest)
{
    uint64_t slack = latest > at ? latest - at : 0;
    point->number = (int64_t)(map_pair(address, 0) >> 33);
    point->timer =
        (struct timer_times){(int64_t)at, (int32_t)(slack < INT32_MAX ? slack : INT32_MAX)};
    if (!address || (!at && point->kind != TRACEPOINT_TIMER_EXIT))
        point->kind = TRACEPOINT_OTHER;
}
