#include "capture/resolver.h"

#include <sched.h>

#include "base/memory.h"
#include "base/util.h"
#include "capture/calls.h"
#include "capture/futex.h"
#include "capture/proc/proc.h"
#include "symbol/runtimes/chain_reader.h"

/* How long an affinity is believed, where nothing tells of a change. */
#define AFFINITY_NS SECOND
#define POLICY_NS (100 * MS)

/* What the stream has last said about a thread. */
struct told {
    struct site site; /* of its last sleep */
    enum task_state state;
    const char *file;
    uint8_t priority;
    uint16_t cpus_allowed;
    int64_t affinity_ns;    /* when it was asked for, if no site tells of a change */
    uint64_t affinity_bits; /* its CPUs' numbers modulo 64 */
    bool is_affinity_owed;  /* it was too late to ask */
    int64_t policy_ns;      /* likewise */

    struct quota_wait {
        bool asleep; /* so a wake-up starts the wait afresh, whatever a move of the sleeper said */
        bool open, held;
        int64_t mark_ns;
    } quota;
};

static struct told *task_cache_get(struct resolver *resolver, int32_t tid)
{
    struct told *told = map_get(&resolver->threads, (uint64_t)tid);
    if (!told)
        told = map_put(&resolver->threads, (uint64_t)tid)->pointer = NEW(struct told);
    return told;
}

void resolver_forget_thread(struct resolver *resolver, int64_t tid)
{
    free(map_get(&resolver->threads, (uint64_t)tid));
    map_remove(&resolver->threads, (uint64_t)tid);
    joins_forget(&resolver->joins, tid);
}

/* It is changed after it is copied, since a CPU stalls on copying what was just written in parts.
 */
static struct event *add(event_list *out, const struct event *about, enum event_kind kind,
                         int64_t value, const char *name)
{
    vec_push(out, *about);
    struct event *added = &out->items[out->count - 1];
    added->kind = (uint8_t)kind;
    added->value = value;
    added->name = name;
    return added;
}

static void add_stack(event_list *out, const struct event *about, enum event_kind kind,
                      int64_t value, const struct stack *stack)
{
    add(out, about, kind, value, NULL)->stack = stack;
}

static bool is_affinity_due(const struct resolver *resolver, const struct told *told, int cpu)
{
    return !(told->affinity_bits >> cpu % 64 & 1) || (told->is_affinity_owed && !resolver->is_late);
}

/* `count` is how many CPUs the thread could use at the event, or 0 if that is not known. Where the
 * event is late, the present tells of it only if that was all of them. */
static void tell_affinity(struct resolver *resolver, struct told *told, size_t count,
                          bool is_pinned, const struct event *about, event_list *out)
{
    bool may_ask = !resolver->is_late || count == resolver->online_cpus;
    struct proc_affinity now =
        may_ask && about->tid < TID_OUTSIDE ? proc_affinity(about->tid) : (struct proc_affinity){0};
    AUTO_FREE char *found = now.list, *own = is_pinned ? memory_printf("%d", about->cpu) : NULL;
    bool holds = found && (!resolver->is_late || (size_t)now.count == count);
    const char *list = holds ? found : own;
    told->affinity_bits = holds ? now.bits : count == 1 ? 0 : told->affinity_bits;
    if (list || count != 1)
        told->affinity_bits |= UINT64_C(1) << about->cpu % 64;
    told->is_affinity_owed = resolver->is_late && !holds;
    if (list || resolver->is_late)
        add(out, about, EVENT_AFFINITY, 0, list ? strpool_add_text(resolver->strings, list) : NULL);
}

/* The kernel gives only how many CPUs it may use. Which they are is asked when that may be news. A
 * thread that has just been pinned may still be on another CPU, so it takes two switches to tell.
 */
static void tell_attributes(struct resolver *resolver, struct told *told, const struct site *site,
                            bool is_switch, const struct event *about, event_list *out)
{
    bool is_pinned = is_switch && site->cpus_allowed == 1 && told->cpus_allowed == 1;
    if (!told->cpus_allowed || told->priority != site->priority)
        add(out, about, EVENT_PRIORITY, told->priority = site->priority, NULL);
    if (told->cpus_allowed != site->cpus_allowed || is_affinity_due(resolver, told, about->cpu))
        tell_affinity(resolver, told, site->cpus_allowed, is_pinned, about, out);
    told->cpus_allowed = site->cpus_allowed;
}

static void tell_wait(struct resolver *resolver, const struct site *site, enum task_state state,
                      const struct event *about, event_list *out)
{
    struct event *wait = add(out, about, EVENT_WAIT, 0, calls_name(site, state, resolver->strings));
    wait->flags |= calls_reason(site, state);
    wait->current = (int32_t)site->depth;
}

/* A stack that comes before the first task snapshot has got to its process stands for later waits.
 */
static void meet(struct resolver *resolver, int32_t pid)
{
    if (!resolver->has_window && pid > 0)
        symbols_adopt_if_new(resolver->symbols, pid);
}

static void tell_object(struct resolver *resolver, const struct departure *departure,
                        const struct event *about, event_list *out)
{
    uint64_t address = departure->site.address & ADDRESS_MASK;
    const char *name = departure->file;
    if (address && resolver->symbols) {
        meet(resolver, (int32_t)departure->site.pid);
        const struct runtime *runtime =
            symbols_interpreter(resolver->symbols, (int32_t)departure->site.pid);
        bool is_global_lock = runtime && chain_is_lock(runtime->chain.lock, address);
        name = is_global_lock
                   ? strpool_add_text(resolver->strings, runtime->class->lock_name)
                   : symbols_variable(resolver->symbols, (int32_t)departure->site.pid, address);
        address = is_global_lock ? runtime->chain.lock : address;
    }
    add(out, about, EVENT_OBJECT, (int64_t)address, name);
}

static const struct stack *stack_of(struct resolver *resolver, const struct departure *departure,
                                    int64_t time_ns)
{
    const struct stack_record *record = (const void *)departure->stack.items;
    if (!departure->stack.count || !resolver->symbols)
        return NULL;
    int32_t pid = (int32_t)departure->site.pid;
    meet(resolver, pid);
    const uint64_t *frames =
        (const void *)(departure->stack.items + offsetof(struct stack_record, frames));
    const uint64_t *user = frames + record->kernel_count;
    struct callchain chain = {frames, user, record->kernel_count, record->user_count,
                              .truncated = record->user_count == USER_FRAMES};
    if (record->pages) {
        struct snapshot snapshot = {.pc = user[0],
                                    .stack_start = record->stack_start,
                                    .stack = (const uint8_t *)(user + record->user_count),
                                    .time_ns = time_ns,
                                    .is_32_bit = departure->site.call == CALL_FOREIGN};
        memcpy(snapshot.registers, user + 1, sizeof(snapshot.registers));
        snapshot.stack_size = (departure->chain_at ? departure->chain_at : departure->stack.count) -
                              (size_t)(snapshot.stack - departure->stack.items);
        symbols_unwind(resolver->symbols, pid, &snapshot, &chain);
    }
    if (departure->chain_at)
        chain.interpreted = (const void *)(departure->stack.items + departure->chain_at);
    /* It went to sleep before its interpreter was known. If it sleeps on, it is looked at again. */
    else if (record->kernel_count && symbols_interpreter(resolver->symbols, pid))
        chain = (struct callchain){frames, .kernel_count = record->kernel_count};
    return symbols_stack(resolver->symbols, pid, &chain);
}

static void tell_stack(struct resolver *resolver, const struct departure *departure,
                       const struct event *about, event_list *out)
{
    const struct stack_record *record = (const void *)departure->stack.items;
    const struct stack *stack =
        departure->stack.count ? stack_of(resolver, departure, about->time_ns) : NULL;
    if (stack)
        add_stack(out, about, EVENT_STACK, record->weight, stack);
}

static bool is_same_site(const struct site *a, const struct site *b)
{
    return a->call == b->call && a->depth == b->depth && a->detail == b->detail &&
           a->short_of_memory == b->short_of_memory;
}

static void note_departure(struct told *told, const struct event *event)
{
    told->quota.open &= (event->flags & SWITCH_WAKE_UNDER_WAY) != 0;
    told->quota.asleep = (event->flags & TASK_STATE_MASK) != TASK_RUNNABLE;
}

/* Only a real-time thread's would have had a site. */
static void follow_bare_switch(struct resolver *resolver, const struct event *event,
                               event_list *out)
{
    if (!event->current || (event->flags & TASK_STATE_MASK) == TASK_DEAD)
        return;
    struct told *told = task_cache_get(resolver, event->current);
    struct event about = {.time_ns = event->time_ns, .cpu = event->cpu, .tid = event->current};
    if (told->cpus_allowed && told->priority <= FIRST_FAIR_PRIORITY)
        add(out, &about, EVENT_PRIORITY, told->priority = DEFAULT_PRIORITY + 1, NULL);
    note_departure(told, event);
}

static void open_departure(struct resolver *resolver, const struct event *event, event_list *out)
{
    struct departure *departure = deferred_contents(event);
    struct site *site = &departure->site;
    struct told *told = task_cache_get(resolver, event->current);
    struct event about = {.time_ns = event->time_ns, .cpu = event->cpu, .tid = event->current};
    enum task_state state = event->flags & TASK_STATE_MASK;

    tell_attributes(resolver, told, site, true, &about, out);
    if (state != TASK_RUNNABLE) {
        joins_mark(&resolver->joins, site);
        bool moved = state != told->state || !is_same_site(site, &told->site);
        if (moved)
            tell_wait(resolver, site, state, &about, out);
        if (site->address != (moved ? 0 : told->site.address) ||
            departure->file != (moved ? NULL : told->file))
            tell_object(resolver, departure, &about, out);
        told->site = *site;
        told->state = state;
        told->file = departure->file;
    }
    tell_stack(resolver, departure, &about, out);
    note_departure(told, event);
    add(out, event, EVENT_SWITCH, 0, NULL);
}

/* For a back end without priorities. Only a deadline changes what a wait for a CPU means. */
static uint8_t ask_priority(struct told *told, const struct event *event)
{
    if ((event->flags & TASK_STATE_MASK) != TASK_RUNNABLE ||
        event->time_ns - told->policy_ns < POLICY_NS)
        return told->priority;
    told->policy_ns = event->time_ns;
    int policy = sched_getscheduler(event->current);
    if (policy < 0)
        return told->priority;
    if ((policy & ~SCHED_RESET_ON_FORK) == SCHED_DEADLINE)
        return DEADLINE_PRIORITY + PLAIN_PRIORITY_BIAS;
    return told->priority ? DEFAULT_PRIORITY + PLAIN_PRIORITY_BIAS : 0;
}

static void open_plain_switch(struct resolver *resolver, const struct event *event, event_list *out)
{
    enum task_state state = event->flags & TASK_STATE_MASK;
    struct event about = {.time_ns = event->time_ns, .cpu = event->cpu, .tid = event->current};
    if (state == TASK_DEAD) {
        resolver_forget_thread(resolver, event->current);
    } else if (event->current) {
        struct told *told = task_cache_get(resolver, event->current);
        uint8_t priority = (uint8_t)event->value ? (uint8_t)event->value
                           : resolver->is_late   ? told->priority
                                                 : ask_priority(told, event);
        if (priority != told->priority)
            add(out, &about, EVENT_PRIORITY, (told->priority = priority) - PLAIN_PRIORITY_BIAS + 1,
                NULL);
        if (event->time_ns - told->affinity_ns > AFFINITY_NS ||
            is_affinity_due(resolver, told, event->cpu)) {
            told->affinity_ns = event->time_ns;
            tell_affinity(resolver, told, 0, false, &about, out);
        }
        struct recollection own = stack_memo_recall(
            &resolver->memo, event->value >> PLAIN_PRIORITY_BITS, event->current, state);
        if (state != TASK_RUNNABLE && resolver->memo.taken &&
            (state != told->state || !is_same_site(&own.site, &told->site))) {
            tell_wait(resolver, &own.site, state, &about, out);
            told->site = own.site;
            told->state = state;
        }
        if (own.stack)
            add_stack(out, &about, EVENT_STACK, own.weight, own.stack);
    }
    add(out, event, EVENT_SWITCH, 0, NULL);
}

/* As the kernel side does at a switch. Its iterator cannot read the thread's memory. */
static void add_position(struct resolver *resolver, struct departure *departure)
{
    struct site *site = &departure->site;
    struct runtime *runtime = resolver->symbols && departure->thread_pointer && !resolver->is_late
                                  ? symbols_interpreter(resolver->symbols, (int32_t)site->pid)
                                  : NULL;
    uint32_t position = runtime ? chain_reader_position(runtime, departure->thread_pointer) : 0;
    if (position && !chain_is_lock(runtime->chain.lock, site->address))
        site->depth = position | SITE_IS_POSITION;
}

static void open_sleeper(struct resolver *resolver, const struct event *event, event_list *out)
{
    struct departure *departure = deferred_contents(event);
    struct event about = {.time_ns = event->time_ns, .tid = event->tid};
    tell_attributes(resolver, task_cache_get(resolver, event->tid), &departure->site, false, &about,
                    out);
    if (event->flags == TASK_RUNNABLE)
        return;
    about.flags = ABOUT_TASK_SNAPSHOT;
    if (event->tid == resolver->program) {
        about.flags |= REASON_PARKED;
        add(out, &about, EVENT_WAIT, 0, "start");
        return;
    }
    joins_mark(&resolver->joins, &departure->site);
    add_position(resolver, departure);
    tell_wait(resolver, &departure->site, event->flags, &about, out);
    if (departure->file || departure->site.address)
        tell_object(resolver, departure, &about, out);
    tell_stack(resolver, departure, &about, out);
}

/* A wait that began without a record began in a queue that had never been throttled, or, where the
 * kernel marks tasks, was not subject to it. */
static void open_quota(struct resolver *resolver, const struct event *event, event_list *out)
{
    struct told *told = task_cache_get(resolver, event->tid);
    struct event about = {.time_ns = event->time_ns, .cpu = event->cpu, .tid = event->tid};
    resolver->has_quotas = true;
    if (event->flags == QUOTA_OPEN || event->flags == QUOTA_OPEN_HELD) {
        if (told->quota.open)
            return;
        told->quota.open = true;
        told->quota.mark_ns = event->value;
        about.flags = told->quota.held = event->flags == QUOTA_OPEN_HELD;
        if (told->quota.held)
            add(out, &about, EVENT_THROTTLE, 0, NULL);
        return;
    }
    int64_t held_ns = told->quota.open              ? event->value - told->quota.mark_ns
                      : event->flags == QUOTA_CLOSE ? event->value
                                                    : 0;
    if (held_ns > 0 || (told->quota.open && told->quota.held))
        add(out, &about, EVENT_THROTTLE, max64(0, min64(held_ns, EVENT_MAX_TIME_NS / 4)), NULL);
    told->quota.open = false;
}

/* No tracepoint tells of this wake-up. A change of policy ends the sleep early, and without one. */
static void open_period(struct resolver *resolver, const struct event *event, event_list *out)
{
    struct told *told = map_get(&resolver->threads, (uint64_t)event->tid);
    struct event about = *event;
    about.flags = WAKER_HARDIRQ;
    if (told && told->quota.asleep && told->priority - 1 == DEADLINE_PRIORITY)
        add(out, &about, EVENT_WAKING, 0, NULL);
}

static void open_sample(struct resolver *resolver, const struct event *event, event_list *out)
{
    const struct sample *sample = deferred_contents(event);
    meet(resolver, sample->pid);
    struct callchain chain = perf_frames_unwind(&sample->frames, resolver->symbols, sample->pid,
                                                event->time_ns, &resolver->addresses);
    chain.interpreted = sample->chain;
    if (event->kind == DEFERRED_SAMPLE)
        symbols_start_at(&chain, &sample->address, sample->in_kernel);
    const struct stack *stack = symbols_stack(resolver->symbols, sample->pid, &chain);
    if (event->kind == DEFERRED_SAMPLE)
        add_stack(out, event, EVENT_MARK, event->value, stack);
    else
        stack_memo_learn(&resolver->memo, event, stack);
}

static void open_for_symbols(struct symbols *symbols, const struct event *event, event_list *out)
{
    if (event->kind == DEFERRED_WORK)
        add(out, event, EVENT_WORK, 0, symbols_kernel_function(symbols, (uint64_t)event->value));
    else if (event->kind == DEFERRED_MAPPING)
        symbols_map(symbols, event->tid, deferred_contents(event));
    else if (event->kind == DEFERRED_PROCESS_FORK)
        symbols_fork(symbols, event->current, event->tid);
    else if (event->kind == DEFERRED_PROCESS_EXEC)
        symbols_exec(symbols, event->tid);
    else
        symbols_exit(symbols, event->tid);
}

/* A process that has run another program since a late answer has other mappings. */
static void adopt(struct resolver *resolver, const struct event *answer)
{
    struct proc_thread now;
    int32_t pid = resolver->adopted = (int32_t)answer->value;
    if (!resolver->is_late ||
        (proc_read_thread(pid, answer->tid, &now) && strcmp(now.comm, answer->name) == 0))
        symbols_adopt(resolver->symbols, pid);
}

/* Whenever the ledger may start a thread afresh, so must we. */
static void observe(struct resolver *resolver, const struct event *event)
{
    if (event->kind == EVENT_SWITCH && (event->flags & TASK_STATE_MASK) == TASK_DEAD) {
        resolver_forget_thread(resolver, event->current);
    } else if (event->kind == EVENT_FORK) {
        resolver_forget_thread(resolver, event->tid);
    } else if (event->kind == EVENT_EXEC) {
        resolver_forget_thread(resolver, event->tid);
        resolver_forget_thread(resolver, event->value);
        if (resolver->symbols && !resolver->hears_of_mappings)
            symbols_exec(resolver->symbols, event->tid);
    } else if (event->kind == EVENT_WAKING && resolver->has_quotas) {
        struct quota_wait *quota = &task_cache_get(resolver, event->tid)->quota;
        quota->open &= !quota->asleep;
        quota->asleep = false;
    } else if (event->kind == EVENT_WINDOW) {
        resolver->program = 0;
        resolver->has_window = true;
    } else if (event->kind == EVENT_RESUME) {
        resolver_free(resolver);
    } else if (event->kind == EVENT_SNAPSHOT_BEGIN) {
        resolver->adopted = 0;
        map_each (entry, &resolver->threads)
            *(struct told *)entry->pointer =
                (struct told){.quota = ((struct told *)entry->pointer)->quota};
    } else if (event->kind == EVENT_THREAD && resolver->symbols &&
               !(event->flags & THREAD_IS_KERNEL) && event->value != resolver->adopted) {
        adopt(resolver, event);
    }
}

void resolver_feed(struct resolver *resolver, const struct event *event, event_list *out)
{
    if (event->kind < DEFERRED_DEPARTURE) {
        observe(resolver, event);
        if (event->kind == EVENT_SWITCH && resolver->follows_bare_switches)
            follow_bare_switch(resolver, event, out);
        vec_push(out, *event);
        if (resolver->timers.started &&
            (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP))
            timer_table_explain(&resolver->timers, *event, out);
        return;
    }
    if (event->kind == DEFERRED_DEPARTURE)
        open_departure(resolver, event, out);
    else if (event->kind == DEFERRED_SLEEPER)
        open_sleeper(resolver, event, out);
    else if (event->kind == DEFERRED_TIMER)
        add_stack(out, event, EVENT_TIMER, event->value,
                  stack_of(resolver, deferred_contents(event), event->time_ns));
    else if (event->kind == DEFERRED_TIMER_POINT)
        timer_table_feed(&resolver->timers, deferred_contents(event), event->tid);
    else if (event->kind == DEFERRED_QUOTA)
        open_quota(resolver, event, out);
    else if (event->kind == DEFERRED_PERIOD)
        open_period(resolver, event, out);
    else if (event->kind == DEFERRED_JOIN_WORD)
        joins_learn(&resolver->joins, event->current, event->tid, (uint64_t)event->value);
    else if (event->kind == DEFERRED_PLAIN_SWITCH)
        open_plain_switch(resolver, event, out);
    else if (event->kind == DEFERRED_SAMPLE || event->kind == DEFERRED_STACK)
        open_sample(resolver, event, out);
    else if (resolver->symbols)
        open_for_symbols(resolver->symbols, event, out);
}

void resolver_keep_names(struct resolver *resolver)
{
    map_each (entry, &resolver->threads)
        strpool_keep(resolver->strings, ((struct told *)entry->pointer)->file);
    stack_memo_keep_names(&resolver->memo, resolver->strings);
    if (resolver->symbols)
        symbols_keep_names(resolver->symbols);
}

void resolver_free(struct resolver *resolver)
{
    map_each (entry, &resolver->threads)
        free(entry->pointer);
    map_free(&resolver->threads);
    joins_free(&resolver->joins);
    vec_free(&resolver->addresses);
    stack_memo_free(&resolver->memo);
    timer_table_free(&resolver->timers);
}
