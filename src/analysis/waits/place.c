#include "analysis/waits/place.h"

#include "analysis/analysis.h"
#include "analysis/known_functions.h"
#include "analysis/term.h"
#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"
#include "base/util.h"

/* Past this many, even the futexes of one program's processes share a place. */
#define MOST_APART 20000

static struct place *find(struct places *places, const struct place_key *key, bool create)
{
    uint64_t hash =
        ((key->owner * 1000003 + (uintptr_t)key->what) * 1000003 + (uintptr_t)key->work) * 1000003 +
        key->callers +
        ((uint64_t)key->depth << 24 | (uint64_t)key->term << 16 | (uint64_t)key->reason << 8);
    struct place *place = NULL;
    while ((place = map_get(&places->by_hash, hash)) && memcmp(&place->key, key, sizeof(*key)) != 0)
        hash++;
    if (!place && create) {
        place = map_put(&places->by_hash, hash)->pointer = NEW(struct place);
        *place = (struct place){.key = *key,
                                .index = (uint32_t)places->list.count,
                                .reason = key->reason,
                                .all = places};
        vec_push(&places->list, place);
    }
    return place;
}

/* The processes of one program share their places, so that forked servers and short-lived children
 * add up; any kworker may take any work, so they do too. But a private futex is one process's. */
static struct place *find_for(struct places *places, const struct thread *thread,
                              struct place_key key, bool is_private)
{
    const char *program = thread_program(thread);
    if (program && after_prefix(program, "kworker/"))
        return find(places, &key, true);
    key.owner = thread->process ? thread->process->serial : thread->serial;
    if (!program || (thread->process && !thread->process->name))
        return find(places, &key, true);
    struct place *place = is_private ? find(places, &key, places->list.count < MOST_APART) : NULL;
    key.owner = (uintptr_t)program;
    return place ? place : find(places, &key, true);
}

struct place *places_of_thread(struct places *places, const struct thread *thread, enum term term)
{
    return find_for(places, thread, (struct place_key){.term = (uint8_t)term}, false);
}

static enum reason sign_of(struct places *places, const struct stack *stack)
{
    struct map_entry *entry = map_put(&places->signs, (uintptr_t)stack);
    if (!entry->number)
        entry->number = 1 + classify_stack(stack);
    return (enum reason)(entry->number - 1);
}

/* A wait without a stack of its own goes with most of the time of those that have one. */
static enum reason weigh_stack(struct places *places, struct place *place, const struct span *span)
{
    const struct wait *wait = span->wait;
    if (!wait->stack)
        return place->overruled_ns > 0 ? place->overruling : wait->reason;
    enum reason sign = sign_of(places, wait->stack);
    double ns = (double)(span->end_ns - span->start_ns) *
                (1 + (double)wait->stack_weight / STACK_WEIGHT_ONE);
    bool overrules = classify_overrules(wait, sign);
    if (overrules && (place->overruled_ns <= 0 || ns > place->overruled_ns))
        place->overruling = sign;
    place->overruled_ns += overrules ? ns : -ns;
    return overrules ? sign : wait->reason;
}

/* A JVM's threads all park in one function, at depths that coincide, and that change as their code
 * is compiled. So there a site is told by its methods. A wait without a stack of its own goes with
 * the last at that depth: of its thread, or else of its process. */
static uint64_t callers_of(struct places *places, const struct span *span)
{
    const struct thread *thread = span->thread;
    const struct stack *stack = span->wait->stack;
    struct map_entry *own =
        stack_has_user_frames(stack) ? map_put(&places->callers, (uintptr_t)stack) : NULL;
    if (own && !own->number)
        own->number = (int64_t)(known_java_callers(stack) << 1 | 1);
    uint64_t callers = own ? (uint64_t)own->number >> 1 : 0;
    if (!thread->process || (!callers && (own || !places->last_callers.count)))
        return callers;
    uint64_t of_process = map_pair(thread->process->serial, (uint32_t)span->wait->depth);
    uint64_t keys[] = {map_pair(of_process, thread->slot), of_process};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct map_entry *last = own ? NULL : map_find(&places->last_callers, keys[i]);
        if (last)
            return (uint64_t)last->number;
        if (own)
            map_put(&places->last_callers, keys[i])->number = (int64_t)callers;
    }
    return callers;
}

struct place *places_of_span(struct places *places, const struct span *span)
{
    const struct wait *wait = span->wait;
    if (span->term != TERM_BLOCKED)
        return places_of_thread(places, span->thread, span->term);
    struct place_key key = {
        .term = TERM_BLOCKED,
        .what = wait->has_site ? (const void *)wait->call
                               : stack_first_alike(&places->stacks, wait->stack),
        .work = wait->object == span->thread->work ? wait->object : NULL,
        .depth = wait->depth,
        .reason = (uint8_t)classify_as_stated(wait),
    };
    key.callers = key.reason == REASON_CONDITION ? callers_of(places, span) : 0;
    key.depth = key.callers ? 0 : key.depth;
    /* Without a depth, one site may hold waits of any kind, and each stack speaks only for itself.
     */
    enum reason sign = wait->stack && (key.reason == REASON_OTHER || key.reason == REASON_CONDITION)
                           ? sign_of(places, wait->stack)
                           : NO_SIGN;
    if (key.reason == REASON_OTHER && !key.depth && sign != NO_SIGN)
        key.reason = (uint8_t)sign;
    bool is_private =
        wait->call ? after_prefix(wait->call, "futex") && strcmp(wait->call, SHARED_FUTEX_CALL) != 0
                   : key.reason == REASON_CONDITION || key.reason == REASON_LOCK;
    struct place *place = find_for(places, span->thread, key, is_private);
    if (classify_may_overrule(wait))
        key.reason = (uint8_t)weigh_stack(places, place, span);
    if (key.reason != place->key.reason)
        place = find_for(places, span->thread, key, is_private);
    place->call = wait->call;
    if ((place->reason == REASON_OTHER && sign != NO_SIGN) ||
        (place->reason == REASON_CONDITION && (sign == REASON_LOCK || sign == REASON_PARKED ||
                                               sign == REASON_CHILD || sign == REASON_TIMER)))
        place->reason = sign;
    return place;
}

struct place *places_of_interrupt(struct places *places, const struct irq *irq)
{
    struct place **place = vec_at(&places->interrupts, irq ? irq->index + 1 : 0);
    if (!*place) {
        *place = find(places, &(struct place_key){.what = irq, .is_interrupt = true}, true);
        (*place)->irq = irq;
    }
    return *place;
}

void places_free(struct places *places)
{
    vec_each (place, &places->list) {
        map_free(&(*place)->waiters);
        map_free(&(*place)->wakers);
        map_free(&(*place)->balances);
        section_free(&(*place)->section);
        free(*place);
    }
    vec_free(&places->list);
    vec_free(&places->interrupts);
    map_free(&places->by_hash);
    map_free(&places->signs);
    map_free(&places->stacks);
    map_free(&places->callers);
    map_free(&places->last_callers);
    gil_free(&places->gil);
    vec_free(&places->admissions);
}

const char *const reason_names[REASONS] = {
    [REASON_OTHER] = "other",   [REASON_IO] = "io",           [REASON_LOCK] = "lock",
    [REASON_TIMER] = "timer",   [REASON_POLL] = "poll",       [REASON_PIPE] = "pipe",
    [REASON_NET] = "net",       [REASON_CHILD] = "child",     [REASON_MEMORY] = "memory",
    [REASON_PARKED] = "parked", [REASON_CONDITION] = "futex",
};

const char *place_reason_name(const struct place *place)
{
    if (place->key.is_interrupt)
        return irq_is_timer(place->irq) ? "timer" : "interrupt";
    return place_is_site(place) ? reason_names[place_reason(place)] : term_name(place->key.term);
}
