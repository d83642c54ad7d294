#include "analysis/rivals.h"

#define MOST_RIVALS 6

static struct recent_slice slice_of(const struct span *span)
{
    const struct thread *thread = span->thread;
    struct recent_slice slice = {span->start_ns, span->end_ns};
    if (thread)
        slice.rival =
            (struct rival){thread_identity(thread), thread_program(thread), thread->priority};
    return slice;
}

void rivals_note(struct recent_slices *recent, const struct span *span)
{
    recent->slices[recent->count++ % RIVALS_REMEMBERED] = slice_of(span);
}

/* When the list is full, a newcomer takes the place of the least. */
static struct rival *find(rival_list *rivals, const struct rival *holder)
{
    struct rival *least = rivals->items;
    vec_each (rival, rivals) {
        if (rival->program == holder->program && rival->priority == holder->priority)
            return rival;
        least = rival->ns < least->ns ? rival : least;
    }
    size_t index = rivals->count < MOST_RIVALS ? rivals->count : (size_t)(least - rivals->items);
    struct rival *rival = vec_at(rivals, index);
    *rival = *holder;
    return rival;
}

static void charge(rival_list *rivals, const struct rival *holder, const struct thread *waiter,
                   int64_t ns, bool is_long)
{
    if (!holder->program || ns <= 0 ||
        (holder->program == thread_program(waiter) &&
         !priority_is_higher(holder->priority, waiter->priority)))
        return;
    struct rival *rival = find(rivals, holder);
    rival->ns += ns;
    rival->long_ns += is_long ? ns : 0;
    rival->several |= rival->who.tid != holder->who.tid;
    /* A running vote, which the thread with most of the time is sure to win. */
    rival->lead_ns += rival->who.tid == holder->who.tid ? ns : -ns;
    if (rival->lead_ns < 0 || rival->who.tid == holder->who.tid)
        rival->who = holder->who;
    rival->lead_ns = llabs(rival->lead_ns);
}

/* Of a wait that began before the slices we have, the part that they cover stands for all. */
void rivals_charge(const struct recent_slices *recent, const struct span *open,
                   const struct span *wait, bool is_long, rival_list *rivals)
{
    size_t first = recent->count > RIVALS_REMEMBERED ? recent->count - RIVALS_REMEMBERED : 0;
    int64_t from_ns = max64(wait->start_ns, recent->slices[first % RIVALS_REMEMBERED].start_ns);
    double scale = ratio(wait->end_ns - wait->start_ns, wait->end_ns - from_ns);
    struct recent_slice unbooked = slice_of(open);
    const struct recent_slice *slice = &unbooked;
    for (size_t i = recent->count; slice && slice->end_ns > from_ns;
         slice = i > first ? &recent->slices[--i % RIVALS_REMEMBERED] : NULL)
        charge(rivals, &slice->rival, wait->thread,
               (int64_t)(scale * (double)(slice->end_ns - max64(from_ns, slice->start_ns))),
               is_long);
}
