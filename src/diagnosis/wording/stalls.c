/* A stall and its parts in words. */
#include "analysis/stalls/stall.h"
#include "diagnosis/wording/wording.h"

#define CALLERS_SHOWN 3
/* Any interrupt takes some microseconds to arrive. */
#define LEAST_HELD_OFF_NS (100 * US)

static void say_cpu(char **text, const struct stall_part *part)
{
    memory_append(text, part->cpu >= 0 ? "CPU %d" : "a CPU", part->cpu);
}

static void say_kernel_entry(char **text, const struct stack *stack)
{
    bool is_fault = false;
    stack_each (frame, stack)
        is_fault |= frame->kind == FRAME_KERNEL && frame->symbol && strstr(frame->symbol, "_fault");
    if (known_system_call(stack))
        memory_append(text, " in the system call %s", known_system_call(stack));
    else if (stack && stack->kernel_count)
        memory_append(text, is_fault ? " in page faults" : " in the kernel");
}

static void say_sleep(char **text, const struct place *place, const char *object)
{
    if (place_call_is(place, "fault"))
        memory_append(text, "blocked in %s",
                      place->reason == REASON_IO ? "a major page fault" : "a page fault");
    else
        say_state(text, place);
    if (object)
        memory_append(text, " on %s", object);
}

static void say_root(char **text, const struct stall *stall, const struct stall_part *part)
{
    struct phrase preemptor = phrase_thread(&part->preemptor_who);
    switch (part->kind) {
    case PART_RUNNING:
        memory_append(text, "running");
        say_kernel_entry(text, part->stack);
        if (!part->stack && part_is_fork(part))
            memory_append(text, " up to the end of a fork");
        break;
    case PART_INTERRUPT:
        memory_append(text, "behind the %s %s on ",
                      part->irq->class == IRQ_SOFT ? "softirq" : "interrupt", part->irq->name);
        say_cpu(text, part);
        break;
    case PART_PREEMPTED:
    case PART_IDLE_CPU:
        memory_append(text, "waiting for ");
        say_cpu(text, part);
        if (part->kind == PART_IDLE_CPU)
            memory_append(text, " to leave idle");
        else
            memory_append(text, ", which %s had", part->preemptor ? preemptor.text : "others");
        break;
    case PART_LATE_TIMER:
        memory_append(text, "waiting for its timer, which was late");
        if (part->preemptor && part->ns >= LEAST_HELD_OFF_NS)
            memory_append(text, " while %s ran with interrupts off, or a hypervisor held it",
                          preemptor.text);
        break;
    case PART_SLACK:
        memory_append(text, "within the slack that it allows its timer");
        break;
    case PART_HYPERVISOR:
        memory_append(text, "held up by the hypervisor, which did not run ");
        say_cpu(text, part);
        break;
    case PART_THROTTLED:
        if (!part->holder && stall_culprit_name(stall, part))
            memory_append(text, "throttled by the quota of %s", stall_culprit_name(stall, part));
        else
            memory_append(text, "throttled");
        if (known_users_function(part->stack, NULL))
            memory_append(text, ", which had been spent");
        break;
    case PART_BLOCKED:
        say_sleep(text, part->place, part->holder ? NULL : part->object);
        break;
    case PART_UNKNOWN:
        memory_append(text, "unknown, since events are missing");
        break;
    }
    say_in(text, part->stack, CALLERS_SHOWN);
}

void say_part(char **text, const struct stall *stall, const struct stall_part *part)
{
    if (part->holder) {
        say_sleep(text, part->wait, part->object);
        say_in(text, part->wait_stack, 1);
        memory_append(text, ", for %s, which was ", phrase_thread(&part->holder_who).text);
    }
    say_root(text, stall, part);
    /* A run is in pieces only because of the interrupts in it. */
    if (part->pieces > 1 && (part->kind == PART_BLOCKED || part->kind == PART_INTERRUPT))
        memory_append(text, " (%s times)", units_count(part->pieces).text);
}

struct phrase phrase_moment(const struct period *period, int64_t time_ns)
{
    struct phrase moment;
    snprintf(moment.text, sizeof(moment.text), "%+.6fs",
             ratio(time_ns - period->window_ns, SECOND));
    return moment;
}

void say_stall(char **text, const struct stall *stall)
{
    memory_append(text, "%s ", phrase_thread(&stall->thread->who).text);
    struct phrase length = units_duration(stall->ns);
    if (stall->kind == STALL_WAKEUP)
        memory_append(text, "woke %s late", length.text);
    else if (stall->kind == STALL_WAIT)
        memory_append(text, "waited %s in the middle of work", length.text);
    else
        memory_append(text, "took %s for one %s", length.text,
                      stall->is_in_cycle && stalled_thread_period_ns(stall->thread) ? "cycle"
                                                                                    : "turn");
}

void say_habit(char **text, const struct stall *stall)
{
    int64_t period_ns = stalled_thread_period_ns(stall->thread), usual_ns = stall_usual_ns(stall);
    bool is_overrun = stall->is_in_cycle && stall_is_overrun(stall);
    if (is_overrun && stall->ns <= period_ns)
        memory_append(
            text, " The wake-up and the turn together took %s, which overruns its period of %s.",
            units_duration(stall->response_ns).text, units_duration(period_ns).text);
    else if (period_ns)
        memory_append(text, " Its period is %s%s.", units_duration(period_ns).text,
                      is_overrun ? ", so that is an overrun" : "");
    else if (usual_ns != NO_VALUE)
        memory_append(text, " Nine in ten of its %s take under %s.",
                      stall->kind == STALL_WAKEUP ? "wake-ups" : "turns",
                      units_duration(usual_ns).text);
}
