#include "watch/wait_trigger.h"

#include "analysis/lineage.h"
#include "analysis/waits/place.h"
#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"
#include "base/units.h"

/* Only at its end may the kernel tell that a wait was a quota's doing, and a quota's period is at
 * most this long. */
#define OPEN_WAIT_NS SECOND

/* The spans of one term in a thread's present time off the CPU. */
struct stretch {
    int64_t start_ns, end_ns, length_ns;
    int cpu;
    bool told, turned_down;
};

struct hold {
    int64_t start_ns, end_ns;
};

struct post {
    struct stretch queued, blocked;
    unsigned reasons;       /* of the sleep, once it is long enough to matter; see reasons_of */
    VEC(struct hold) holds; /* by a quota, lately */
    bool hold_told, hold_turned_down;
};

struct wait_trigger {
    struct sink sink;
    const struct triggers *triggers;
    const struct alarm_sink *alarms;
    struct ledger *ledger;
    struct scope *scope;
    int64_t least_ns[TRIGGER_FINDING]; /* the lowest limit of each kind; INT64_MAX for none */
    int64_t memory_ns;                 /* for how long a hold matters */
    VEC(struct post) posts;            /* by slot */
};

#define HARMFUL (1U << REASONS)

/* Its own reason's bit, and HARMFUL if the thread had work to do. */
static unsigned reasons_of(const struct wait *wait)
{
    enum reason reason = classify_as_stated(wait);
    enum reason sign = wait->stack ? classify_stack(wait->stack) : NO_SIGN;
    if (sign != NO_SIGN && (reason == REASON_OTHER || reason == REASON_CONDITION ||
                            (classify_may_overrule(wait) && classify_overrules(wait, sign))))
        reason = sign;
    bool is_stuck = reason == REASON_OTHER && wait->state == TASK_UNINTERRUPTIBLE;
    return 1U << reason | (reason_is_harmful(reason) || is_stuck ? HARMFUL : 0);
}

static const char *cause_of(unsigned reasons)
{
    static const char *const causes[REASONS] = {
        [REASON_OTHER] = "in the kernel",  [REASON_IO] = "on I/O",
        [REASON_LOCK] = "on a lock",       [REASON_TIMER] = "on a timer",
        [REASON_POLL] = "in a poll",       [REASON_PIPE] = "on a pipe",
        [REASON_NET] = "on a socket",      [REASON_CHILD] = "on a child",
        [REASON_MEMORY] = "on memory",     [REASON_PARKED] = "with no work",
        [REASON_CONDITION] = "on a futex",
    };
    return causes[__builtin_ctz(reasons)];
}

static void extend(struct stretch *stretch, const struct span *span)
{
    if (!stretch->length_ns)
        stretch->start_ns = span->start_ns;
    stretch->end_ns = span->end_ns;
    stretch->length_ns += span->end_ns - span->start_ns;
    stretch->cpu = span->term == TERM_BLOCKED ? span->last_cpu : span->cpu;
}

static bool concerns(const struct wait_trigger *wait_trigger, const struct thread *thread, int cpu)
{
    return scope_has_cpu(wait_trigger->scope, cpu) &&
           alarm_sink_takes(wait_trigger->alarms, wait_trigger->scope, thread);
}

static struct alarm alarm_about(const struct wait_trigger *wait_trigger,
                                const struct trigger *trigger, const struct thread *thread,
                                const struct stretch *stretch)
{
    struct alarm alarm = alarm_create(trigger, stretch->start_ns, stretch->end_ns);
    struct identity who = thread_identity(thread);
    alarm_name_thread(&alarm, &who);
    alarm.value_ns = stretch->length_ns;
    alarm.cpu = stretch->cpu < 0 ? NO_VALUE : stretch->cpu;
    alarm.is_repeat = stretch->turned_down;
    alarm_tell(&alarm, "%s[%d] ", alarm.comm, thread->tid);
    const struct process *starter =
        lineage_starter(wait_trigger->ledger, thread->process, stretch->end_ns);
    if (starter && starter->name)
        alarm_tell(&alarm, "(under %s[%d]) ", starter->name, starter->pid);
    return alarm;
}

static const struct trigger *find_passed(const struct wait_trigger *wait_trigger,
                                         enum trigger_kind kind, int64_t length_ns,
                                         unsigned reasons)
{
    vec_each (trigger, &wait_trigger->triggers->list)
        if (trigger->kind == kind && length_ns > trigger->limit_ns &&
            (kind != TRIGGER_BLOCKED || reasons & (trigger->reasons ? trigger->reasons : HARMFUL)))
            return trigger;
    return NULL;
}

static void judge(const struct wait_trigger *wait_trigger, const struct thread *thread,
                  enum trigger_kind kind, struct stretch *stretch, unsigned reasons, bool is_open)
{
    if (stretch->length_ns <= wait_trigger->least_ns[kind] || stretch->told)
        return;
    const struct trigger *trigger = find_passed(wait_trigger, kind, stretch->length_ns, reasons);
    if (!trigger || !concerns(wait_trigger, thread, stretch->cpu))
        return;
    struct alarm alarm = alarm_about(wait_trigger, trigger, thread, stretch);
    if (kind == TRIGGER_BLOCKED)
        alarm_tell(&alarm, "was blocked %s", cause_of(reasons));
    else if (stretch->cpu >= 0)
        alarm_tell(&alarm, "was queued on CPU %d", stretch->cpu);
    else
        alarm_tell(&alarm, "was queued");
    alarm_tell(&alarm, " for %s%s", units_duration(stretch->length_ns).text,
               is_open ? ", and still was" : "");
    stretch->told = wait_trigger->alarms->raise(wait_trigger->alarms->user, &alarm);
    stretch->turned_down = !stretch->told;
}

/* A quota holds a thread for part of each period, so its holds are summed. */
static int64_t hold_window_ns(const struct trigger *trigger)
{
    return max64(SECOND, 2 * trigger->limit_ns);
}

static struct stretch sum_holds(const struct post *post, const struct span *span, int64_t from_ns)
{
    struct stretch sum = {
        .start_ns = max64(span->start_ns, from_ns), .end_ns = span->end_ns, .cpu = span->cpu};
    sum.length_ns = sum.end_ns - sum.start_ns;
    vec_each (hold, &post->holds) {
        if (hold->end_ns > from_ns) {
            sum.start_ns = min64(sum.start_ns, max64(hold->start_ns, from_ns));
            sum.length_ns += hold->end_ns - max64(hold->start_ns, from_ns);
        }
    }
    return sum;
}

/* `span` is the latest hold, and is not in the post yet. */
static void judge_holds(const struct wait_trigger *wait_trigger, struct post *post,
                        const struct span *span)
{
    bool is_past = false;
    vec_each (trigger, &wait_trigger->triggers->list) {
        if (trigger->kind != TRIGGER_THROTTLED)
            continue;
        struct stretch sum = sum_holds(post, span, span->end_ns - hold_window_ns(trigger));
        if (sum.length_ns <= trigger->limit_ns || is_past)
            continue;
        is_past = true;
        if (post->hold_told || !concerns(wait_trigger, span->thread, span->cpu))
            continue;
        sum.turned_down = post->hold_turned_down;
        struct alarm alarm = alarm_about(wait_trigger, trigger, span->thread, &sum);
        const char *cgroup = thread_cgroup(span->thread);
        alarm_tell(&alarm, "was throttled for %s of %s", units_duration(sum.length_ns).text,
                   units_duration(sum.end_ns - sum.start_ns).text);
        if (cgroup && !priority_is_realtime(span->thread->priority))
            alarm_tell(&alarm, ", in cgroup %s", cgroup);
        post->hold_told = wait_trigger->alarms->raise(wait_trigger->alarms->user, &alarm);
        post->hold_turned_down = !post->hold_told;
    }
    post->hold_told &= is_past;
    post->hold_turned_down &= is_past;
}

static void add_hold(const struct wait_trigger *wait_trigger, struct post *post,
                     const struct span *span)
{
    size_t kept = 0;
    vec_each (hold, &post->holds)
        if (hold->end_ns > span->start_ns - wait_trigger->memory_ns)
            post->holds.items[kept++] = *hold;
    post->holds.count = kept;
    if (!kept)
        post->hold_told = post->hold_turned_down = false;
    judge_holds(wait_trigger, post, span);
    vec_push(&post->holds, (struct hold){span->start_ns, span->end_ns});
}

static void add_wait(const struct wait_trigger *wait_trigger, struct post *post,
                     const struct span *span)
{
    extend(span->term == TERM_QUEUED ? &post->queued : &post->blocked, span);
    if (span->term == TERM_BLOCKED && !post->reasons &&
        post->blocked.length_ns > wait_trigger->least_ns[TRIGGER_BLOCKED])
        post->reasons = reasons_of(span->wait);
}

static void end_waits(struct wait_trigger *wait_trigger, const struct thread *thread)
{
    struct post *post = vec_at(&wait_trigger->posts, thread->slot);
    judge(wait_trigger, thread, TRIGGER_BLOCKED, &post->blocked, post->reasons, false);
    judge(wait_trigger, thread, TRIGGER_QUEUED, &post->queued, 0, false);
    post->queued = post->blocked = (struct stretch){0};
    post->reasons = 0;
}

static void on_thread_span(struct sink *sink, const struct span *span)
{
    struct wait_trigger *wait_trigger = (struct wait_trigger *)sink;
    if (span->term == TERM_QUEUED || span->term == TERM_BLOCKED)
        add_wait(wait_trigger, vec_at(&wait_trigger->posts, span->thread->slot), span);
    else if (span->term == TERM_THROTTLED && wait_trigger->memory_ns)
        add_hold(wait_trigger, vec_at(&wait_trigger->posts, span->thread->slot), span);
    else if (span->term == TERM_UNKNOWN)
        end_waits(wait_trigger, span->thread);
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    if (episode->ended)
        end_waits((struct wait_trigger *)sink, episode->thread);
}

static void on_thread_done(struct sink *sink, const struct thread *thread)
{
    struct wait_trigger *wait_trigger = (struct wait_trigger *)sink;
    if (ledger_is_cutting(wait_trigger->ledger))
        return;
    end_waits(wait_trigger, thread);
    struct post *post = &wait_trigger->posts.items[thread->slot];
    vec_free(&post->holds);
    *post = (struct post){0};
}

struct wait_trigger *wait_trigger_create(const struct triggers *triggers,
                                         const struct alarm_sink *alarms,
                                         const struct analysis_context *context)
{
    struct wait_trigger *wait_trigger = NEW(struct wait_trigger);
    *wait_trigger = (struct wait_trigger){
        .sink = {.thread_span = on_thread_span,
                 .episode = on_episode,
                 .thread_done = on_thread_done,
                 .unwanted_episodes = ~(1U << EPISODE_OFF | 1U << EPISODE_WAIT)},
        .triggers = triggers,
        .alarms = alarms,
        .ledger = context->ledger,
        .scope = context->scope,
    };
    for (size_t kind = 0; kind < COUNT_OF(wait_trigger->least_ns); kind++)
        wait_trigger->least_ns[kind] = INT64_MAX;
    vec_each (trigger, &triggers->list) {
        if (trigger->kind < COUNT_OF(wait_trigger->least_ns))
            wait_trigger->least_ns[trigger->kind] =
                min64(wait_trigger->least_ns[trigger->kind], trigger->limit_ns);
        if (trigger->kind == TRIGGER_THROTTLED)
            wait_trigger->memory_ns = max64(wait_trigger->memory_ns, hold_window_ns(trigger));
    }
    return wait_trigger;
}

void wait_trigger_destroy(struct wait_trigger *wait_trigger)
{
    if (!wait_trigger)
        return;
    vec_each (post, &wait_trigger->posts)
        vec_free(&post->holds);
    vec_free(&wait_trigger->posts);
    free(wait_trigger);
}

static bool is_wanted(const struct wait_trigger *wait_trigger)
{
    return wait_trigger->memory_ns || wait_trigger->least_ns[TRIGGER_QUEUED] != INT64_MAX ||
           wait_trigger->least_ns[TRIGGER_BLOCKED] != INT64_MAX;
}

void wait_trigger_attach(struct wait_trigger *wait_trigger)
{
    if (is_wanted(wait_trigger))
        ledger_attach(wait_trigger->ledger, &wait_trigger->sink);
}

static void judge_open(const struct wait_trigger *wait_trigger, const struct thread *thread,
                       enum trigger_kind kind, struct stretch *booked, struct stretch whole,
                       unsigned reasons, bool is_open)
{
    judge(wait_trigger, thread, kind, &whole, reasons, is_open);
    booked->told = whole.told;
    booked->turned_down = whole.turned_down;
}

static void visit(struct wait_trigger *wait_trigger, const struct thread *thread, bool is_last)
{
    struct span spans[2];
    size_t count = ledger_open_waits(wait_trigger->ledger, thread->slot, spans);
    if (!count)
        return;
    struct post *post = vec_at(&wait_trigger->posts, thread->slot);
    struct post whole = *post;
    for (struct span *span = spans; span < spans + count; span++) {
        if (span->term != TERM_THROTTLED)
            add_wait(wait_trigger, &whole, span);
        else if (wait_trigger->memory_ns)
            judge_holds(wait_trigger, post, span);
    }
    post->reasons = whole.reasons;
    enum term term = spans[count - 1].term;
    judge_open(wait_trigger, thread, TRIGGER_BLOCKED, &post->blocked, whole.blocked, whole.reasons,
               term == TERM_BLOCKED);
    if (is_last || whole.queued.length_ns > OPEN_WAIT_NS)
        judge_open(wait_trigger, thread, TRIGGER_QUEUED, &post->queued, whole.queued, 0,
                   term != TERM_BLOCKED);
}

void wait_trigger_check(struct wait_trigger *wait_trigger, bool is_last)
{
    for (size_t slot = 0; is_wanted(wait_trigger) && slot < ledger_slots(wait_trigger->ledger);
         slot++)
        if (ledger_thread(wait_trigger->ledger, slot))
            visit(wait_trigger, ledger_thread(wait_trigger->ledger, slot), is_last);
}
