/* A limit in one or two sentences. */
#include "diagnosis/wording/wording.h"

#define LIMIT_CALLERS 2

const char *wording_bound(enum bound bound)
{
    static const char *const names[BOUNDS] = {"demand", "cpu",   "serial",     "lock", "io",
                                              "memory", "quota", "interrupts", "peer", "timer",
                                              "pause",  "stuck", "unknown"};
    return names[bound];
}

static const struct stack *say_functions(char **text, const struct diagnosis_input *input,
                                         const struct role *role)
{
    struct samples samples = samples_of(role->threads.items[0], true);
    AUTO_FREE char *spots = NULL;
    struct hotspots hot = say_hotspots(&spots, input, &samples);
    if (spots)
        memory_append(text, " Of %s samples, %s.", units_count(samples.count).text, spots);
    else if (hot.spots[0].stack && hot.spots[0].share > 0 && hot.spots[0].share < A_LITTLE)
        memory_append(text, " No function has a tenth of its samples; the largest is %s.",
                      hotspot_of(hot.spots[0].stack, input->strings).symbol);
    if (hot.spots[0].stack &&
        !(input->context->info->sampled->traits & (TRAIT_NO_KERNEL | TRAIT_NO_USER)))
        memory_append(text, " That is %s user and %s system time.",
                      units_percent(1 - hot.system_share).text,
                      units_percent(hot.system_share).text);
    samples_free(&samples);
    return hot.spots[0].stack;
}

static void say_who(char **text, const struct role *role)
{
    if (role->are_jobs)
        memory_append(text, "its short-lived jobs are");
    else if (role->count > 1)
        memory_append(text, "%s of its threads are", units_count(role->count).text);
    else
        memory_append(text, "%s is",
                      role->program->roles.count == 1
                          ? "it"
                          : phrase_thread(&role->threads.items[0]->who).text);
}

static void say_unknown(char **text, const struct diagnosis_input *input, const struct limit *limit)
{
    struct phrase share = units_percent(limit->share);
    memory_append(text, "What limits %s is unknown: ", phrase_program(limit->program).text);
    if (limit->group)
        memory_append(text,
                      "it waits for an idle CPU %s of the time, and this trace cannot see quotas. "
                      "A live trace as root can.",
                      share.text);
    else if (limit->has_unseen_goroutines)
        memory_append(text, "its threads have time to spare.");
    else if (!limit->site)
        memory_append(text,
                      "the trace cannot vouch for %s of its time. Trace the whole machine, with a "
                      "larger --buffer if events were lost.",
                      share.text);
    else
        memory_append(text, "it sleeps %s of the time, and this trace cannot see why. %s",
                      share.text,
                      input->context->info->per_task
                          ? "A trace as root can."
                          : "`cpuwhy record` can, and so can `perf sched record -g`.");
}

static void say_demand(char **text, const struct limit *limit, const struct stack *stack)
{
    memory_append(text, "%s has room: ", phrase_program(limit->program).text);
    if (!limit->program->on_cpu_ns) {
        memory_append(text, "it did not run at all");
        if (limit->site) {
            memory_append(text, ", and is ");
            say_state(text, limit->site->place);
        }
    } else {
        memory_append(text, "it %s %s of the time",
                      limit->site && limit->site->reason == REASON_TIMER
                          ? "sleeps between rounds of work"
                          : "waits for work",
                      units_percent(limit->share).text);
        if (limit->awaited && limit->awaited->role->program != limit->program)
            memory_append(text, ", from %s", phrase_program(limit->awaited->role->program).text);
    }
    say_in(text, stack, LIMIT_CALLERS);
    memory_append(text, ".");
}

static const char *cause_words(const struct limit *limit)
{
    static const char *const words[LOSS_CAUSES] = {
        [LOSS_HANDLER] = "its event loop, which sleeps in a handler",
        [LOSS_LONG_HANDLER] = "its event loop, which computes in a long handler",
        [LOSS_BOTTLENECK] = "one stage that is never free, which holds up its threads",
        [LOSS_REALTIME] = "the kernel's limit on real-time threads, which stops it",
        [LOSS_CROWDING] = "CPU: its threads wait for one",
        [LOSS_PREEMPTION] = "CPU: others keep it off one",
        [LOSS_AFFINITY] = "the CPUs that it may use: its threads wait for one",
        [LOSS_IDLE_ELSEWHERE] = "CPU: its threads wait for one",
        [LOSS_SWITCHES] = "CPU, which switching between threads takes",
        [LOSS_SPIN] = "CPU, on which its threads spin or queue",
        [LOSS_CHURN] = "CPU: its jobs start, end or queue for one",
    };
    static const char *const bounds[BOUNDS] = {
        [BOUND_LOCK] = "a lock, for which its threads wait",
        [BOUND_IO] = "I/O, for which it waits",
        [BOUND_MEMORY] = "memory, for which it waits",
        [BOUND_QUOTA] = "a CPU quota, which stops it",
        [BOUND_INTERRUPTS] = "interrupts, which take its CPU",
        [BOUND_TIMER] = "its own sleeps, which take",
        [BOUND_PAUSE] = "its run time, which collects garbage or stops its threads",
        [BOUND_PEER] = "another process or host, for which it waits",
    };
    const char *own = limit->group && !limit->awaited ? words[limit->group->root.cause] : NULL;
    return own ? own : bounds[limit->bound];
}

/* It loses nothing, and has no CPU or no thread to spare. */
static void say_computing(char **text, const struct diagnosis_input *input,
                          const struct limit *limit)
{
    struct phrase share = units_percent(limit->share);
    memory_append(text, "%s is limited by ", phrase_program(limit->program).text);
    if (limit->bound == BOUND_CPU) {
        memory_append(text, "CPU: %s %s busy.",
                      input->cpu_count == 1 ? "the only one is" : "those that it may use are",
                      share.text);
        return;
    }
    if (limit->role->are_jobs) {
        memory_append(text, "running too few jobs at a time, while CPUs are idle.");
        return;
    }
    memory_append(text, "%s: ",
                  limit->role->count > 1 && !limit->group ? "the number of its threads"
                                                          : "one thread");
    if (limit->group &&
        (limit->role->count > 1 || limit->group->root.thread != limit->program->first))
        memory_append(text, "%s is", phrase_thread(&limit->group->root.thread->who).text);
    else
        say_who(text, limit->role);
    memory_append(text, " on a CPU or waiting for one %s of the time.", share.text);
}

/* A file may lack processes, and knows no thread before its first event. */
static void say_what_is_seen(char **text, const struct role *role, int64_t wall_ns)
{
    const struct thread_activity *first = role->threads.items[0];
    int64_t count = 0;
    vec_each (other, &role->program->roles)
        count += (*other)->count;
    if (!first->process.pid && count > 1)
        memory_append(
            text, " The trace has no processes, so this is about %s threads with names like that.",
            units_count(count).text);
    if (!role->are_jobs && ratio(first->wall_ns - first->unknown_ns, wall_ns) < NEARLY_ALL)
        memory_append(text, " The trace sees it for only %s, and the shares are of that.",
                      units_duration(first->wall_ns - first->unknown_ns).text);
}

char *wording_limit(const struct diagnosis_input *input, const struct limit *limit,
                    const struct stack **stack)
{
    char *text = NULL;
    struct phrase name = phrase_program(limit->program), share = units_percent(limit->share);
    const struct visit *visit =
        limit->site ? activity_visit(limit->role->threads.items[0], limit->site->place) : NULL;
    const struct thread_activity *awaited = limit->awaited ? limit->awaited
                                            : visit        ? graph_waker(input->graph, visit)
                                                           : NULL;
    const char *time = limit->is_of_work ? "the time spent on work" : "the time";
    *stack = limit->site ? site_stack(input, limit->site) : NULL;
    if (limit->goroutines) {
        *stack = say_goroutine_limit(&text, input, limit);
    } else if (limit->bound == BOUND_UNKNOWN) {
        say_unknown(&text, input, limit);
    } else if (limit->bound == BOUND_DEMAND) {
        say_demand(&text, limit, *stack);
    } else if (limit->bound == BOUND_STUCK) {
        memory_append(&text, "%s is stuck, in a wait that has not ended", name.text);
        say_in(&text, *stack, LIMIT_CALLERS);
        memory_append(&text, ".");
    } else if (limit->bound == BOUND_PEER && awaited) {
        bool is_own = awaited->role->program == limit->program;
        memory_append(
            &text, "%s is limited by %s, for which it waits %s of %s", name.text,
            (is_own ? phrase_thread(&awaited->who) : phrase_program(awaited->role->program)).text,
            share.text, time);
        say_in(&text, *stack, LIMIT_CALLERS);
        memory_append(&text, ".");
    } else if (cause_words(limit)) {
        memory_append(&text, "%s is limited by %s %s of %s", name.text, cause_words(limit),
                      share.text, time);
        say_in(&text, *stack, LIMIT_CALLERS);
        memory_append(&text, ".");
        if (limit->bound == BOUND_CPU)
            *stack = say_functions(&text, input, limit->role);
    } else {
        say_computing(&text, input, limit);
        *stack = say_functions(&text, input, limit->role);
    }
    if (limit->bound != BOUND_UNKNOWN || limit->site)
        say_what_is_seen(&text, limit->role, input->wall_ns);
    if (limit->has_unseen_goroutines)
        memory_append(&text,
                      " Its goroutines are unseen, so a wait for a mutex or a channel would "
                      "not show. A live trace with stacks reads those of Go 1.19 and later.");
    return text;
}
