#include "ledger/saved_fields.h"

_Static_assert(sizeof(void *) < 8 || sizeof(struct cpu) + sizeof(struct process) +
                                             sizeof(struct task) + sizeof(struct annex) ==
                                         1032,
               "list the new member below, and raise SAVED_LAYOUT");

#define VALUE_BITS 59
#define MOST_VALUE (INT64_C(1) << VALUE_BITS)

#define FIELD(member, type_, ...) \
    { \
        .offset = offsetof(RECORD, member), .size = sizeof(__typeof__(((RECORD *)0)->member)), \
        .type = (type_), __VA_ARGS__ \
    }
#define NUMBER(member, least_, most_) \
    FIELD(member, SAVED_NUMBER, .least = (least_), .most = (most_))
#define FLAG(member) NUMBER(member, 0, 1)
#define ID(member) NUMBER(member, 0, INT32_MAX)
#define VALUE(member) NUMBER(member, 0, MOST_VALUE)
#define CPU(member) NUMBER(member, -1, EVENT_MAX_CPUS - 1)
#define PRIORITY(member) \
    FIELD(member, SAVED_NUMBER, .may_be_unset = true, .least = -1, .most = MOST_VALUE)
#define LENGTH(member) FIELD(member, SAVED_LENGTH, .most = EVENT_MAX_TIME_NS)
#define LENGTH_OR_NONE(member) \
    FIELD(member, SAVED_LENGTH, .may_be_unset = true, .most = EVENT_MAX_TIME_NS)
#define TIME(member) FIELD(member, SAVED_TIME, .most = EVENT_MAX_TIME_NS)
#define TIME_OR_NONE(member) \
    FIELD(member, SAVED_TIME, .may_be_unset = true, .most = EVENT_MAX_TIME_NS)
#define NAME(member, kind) FIELD(member, SAVED_NAME, .subject = (kind))
#define STACK(member, kind) FIELD(member, SAVED_STACK, .subject = (kind))
#define HANDLER(member) FIELD(member, SAVED_HANDLER, .most = INT32_MAX)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are members */
#define FRAME(of) HANDLER(of.irq), LENGTH(of.spent_ns), FLAG(of.uninvited)
#define STAND(of) TIME(of.time_ns), LENGTH(of.true_ns), LENGTH(of.unknown_ns), FLAG(of.set)
#define LIMIT(of) NAME(of.cgroup, EVENT_LIMIT), VALUE(of.value)
#define COUNTERS(of) \
    VALUE(of[0]), VALUE(of[1]), VALUE(of[2]), VALUE(of[3]), VALUE(of[4]), VALUE(of[5]), VALUE(of[6])
#define WAIT(of) \
    STACK(of.stack, EVENT_STACK), VALUE(of.stack_weight), NUMBER(of.state, 0, TASK_STATE_MASK), \
        FLAG(of.has_site), NUMBER(of.reason, 0, REASONS - 1), ID(of.depth), \
        NAME(of.call, EVENT_WAIT), NAME(of.object, EVENT_OBJECT), VALUE(of.address), ID(of.owner), \
        FLAG(of.is_untimed)
/* NOLINTEND(bugprone-macro-parentheses) */

#define RECORD struct ledger
static const struct saved_field ledger_fields[] = {
    TIME(floor_ns),      TIME_OR_NONE(gap_ns),      TIME_OR_NONE(unseen_ns),
    FLAG(sees_wakings),  TIME_OR_NONE(snapshot_ns), VALUE(serials),
    VALUE(marked.rate),  FLAG(marked.has_samples),  FLAG(marked.has_switches),
    FLAG(marked.by_cpu), TIME(marked_loss_ns),
};
#undef RECORD

#define RECORD struct cpu
static const struct saved_field cpu_fields[] = {
    FLAG(known),
    FLAG(lost),
    FLAG(overflowing),
    FLAG(slice_whole),
    TIME(since_ns),
    TIME(edge_ns),
    LENGTH(irq_ns),
    LENGTH(stolen_ns),
    TIME(slice_ns),
    TIME_OR_NONE(busy_ns),
    TIME(heard_ns),
    TIME_OR_NONE(gap_ns),
    FIELD(loss_ns, SAVED_TIME, .may_be_unset = true, .most = INT64_MAX),
    TIME_OR_NONE(irq_tail_ns),
    FRAME(frames[0]),
    FRAME(frames[1]),
    FRAME(frames[2]),
    FRAME(frames[3]),
    NUMBER(depth, 0, IRQ_DEPTH),
    LENGTH(idle_ns),
    LENGTH(unknown_ns),
    COUNTERS(counters),
    COUNTERS(marked_counters),
    VALUE(frequency_khz),
    STAND(mark),
    LENGTH_OR_NONE(arrival.off_ns),
    LENGTH_OR_NONE(arrival.queued_ns),
    LENGTH_OR_NONE(arrival.unmoved_ns),
    PRIORITY(arrival.priority),
    NUMBER(arrival.state, 0, TASK_STATE_MASK),
};
#undef RECORD

#define RECORD struct process
static const struct saved_field process_fields[] = {
    VALUE(serial),
    NAME(name, EVENT_NAME),
    ID(ppid),
    ID(starter),
    TIME_OR_NONE(birth_ns),
    FLAG(has_execed),
    FLAG(listens),
    ID(backlog),
    NAME(runtime, EVENT_RUNTIME),
    FLAG(runtime_is_read),
};
#undef RECORD

#define RECORD struct task
static const struct saved_field task_fields[] = {
    VALUE(thread.serial),
    NAME(thread.name, EVENT_NAME),
    FIELD(thread.process, SAVED_OWNER, .most = INT32_MAX),
    NAME(thread.cgroups[CGROUP_UNIFIED], EVENT_CGROUP),
    NAME(thread.cgroups[CGROUP_V1_CPU], EVENT_CGROUP),
    VALUE(thread.pidns),
    PRIORITY(thread.priority),
    NAME(thread.affinity, EVENT_AFFINITY),
    NAME(thread.work, EVENT_WORK),
    LIMIT(thread.limits[LIMIT_CPU]),
    LIMIT(thread.limits[LIMIT_MEMORY]),
    TIME_OR_NONE(thread.birth_ns),
    TIME(thread.forked_ns),
    NUMBER(thread.parent, INT32_MIN, INT32_MAX),
    NUMBER(thread.tree_root, INT32_MIN, INT32_MAX),
    FLAG(thread.kernel),
    FLAG(thread.in_program),
    NUMBER(ending, 0, ENDINGS - 1),
    CPU(cpu),
    CPU(queue_cpu),
    CPU(left_cpu),
    NUMBER(phase, 0, PHASE_BLOCKED),
    NUMBER(wake, 0, WAKE_DONE),
    FLAG(fresh),
    FLAG(guessed),
    FLAG(off_whole),
    FLAG(wait_whole),
    FLAG(is_ksoftirqd),
    FLAG(is_stopper),
    FLAG(exiting),
    FLAG(rolled),
    FLAG(roams),
    FLAG(throttled),
    WAIT(wait),
    NUMBER(waker.kind, 0, WOKEN_TO_DIE),
    ID(waker.slack_ns),
    TIME(waker.due_ns),
    STACK(waker.interrupted, EVENT_TIMER),
    VALUE(waker.interrupted_serial),
    VALUE(waker.serial),
    NAME(waker.work, EVENT_WORK),
    HANDLER(waker.irq),
    LENGTH(throttled_ns),
    LENGTH(advance_ns),
    TIME(since_ns),
    TIME(off_ns),
    TIME(queued_ns),
    TIME(moved_ns),
    LENGTH(idle_mark_ns),
    TIME_OR_NONE(named_ns),
    TIME(heard_ns),
    LENGTH(on_cpu_ns),
    LENGTH(unknown_ns),
};
#undef RECORD

#define RECORD struct annex
static const struct saved_field annex_fields[] = {
    WAIT(next_wait), FRAME(softirq),  VALUE(counter_ns),
    STAND(mark),     TIME(marked_ns), CPU(marked_cpu),
};
#undef RECORD

#define RECORD struct marked_cpu
static const struct saved_field marked_cpu_fields[] = {FLAG(is_throttled), FLAG(is_full)};
#undef RECORD

struct saved_table saved_fields_of(enum saved_record record)
{
#define TABLE_OF(fields) ((struct saved_table){fields, COUNT_OF(fields)})
    switch (record) {
    case SAVED_BEGIN:
        return TABLE_OF(ledger_fields);
    case SAVED_CPU:
        return TABLE_OF(cpu_fields);
    case SAVED_PROCESS:
        return TABLE_OF(process_fields);
    case SAVED_TASK:
        return TABLE_OF(task_fields);
    case SAVED_ANNEX:
        return TABLE_OF(annex_fields);
    case SAVED_MARKED_CPU:
        return TABLE_OF(marked_cpu_fields);
    default:
        return (struct saved_table){0};
    }
}

/* Zigzag coding puts the extremes last, and adding 2 brings them round to the front. */
void saved_set_number(struct event *event, int64_t number)
{
    uint64_t code = zigzag_encode((uint64_t)number) + 2;
    event->value = (int64_t)(code & (MOST_VALUE - 1));
    event->current = (int32_t)(code >> VALUE_BITS);
}

int64_t saved_number(const struct event *event)
{
    uint64_t code = ((uint64_t)event->current << VALUE_BITS | (uint64_t)event->value) - 2;
    return (int64_t)zigzag_decode(code);
}

int64_t saved_age(int64_t time_ns, int64_t now_ns)
{
    return time_ns < 0 || time_ns > now_ns ? time_ns : now_ns - time_ns;
}
