#include "analysis/rivals.h"

#define MOST_RIVALS 6

/* The holder of the span that is not booked yet. The others are indexes. */
#define OPEN_HOLDER RIVALS_REMEMBERED

/* A wait that is being shared out. */
struct bill {
    const struct recent_slices *recent;
    struct rival open_holder;
    const struct thread *waiter;
    rival_list *rivals;
    double scale;
    bool is_long;
};

static struct rival rival_of(const struct thread *thread)
{
    if (!thread)
        return (struct rival){0};
    return (struct rival){thread_identity(thread), thread_program(thread), thread->priority};
}

void rivals_note(struct recent_slices *recent, const struct span *span)
{
    if (recent->count == COUNT_OF(recent->tenures)) {
        recent->count = RIVALS_REMEMBERED;
        memcpy(recent->tenures, recent->tenures + RIVALS_REMEMBERED, sizeof(recent->tenures) / 2);
    }
    size_t holder = recent->count % RIVALS_REMEMBERED;
    recent->holders[holder] = rival_of(span->thread);
    recent->tenures[recent->count++] = (struct tenure){span->start_ns, span->end_ns, holder};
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

static void charge(void *user, uint64_t number, int64_t ns)
{
    const struct bill *bill = user;
    const struct rival *holder =
        number == OPEN_HOLDER ? &bill->open_holder : &bill->recent->holders[number];
    if (!holder->program || (holder->program == thread_program(bill->waiter) &&
                             !priority_is_higher(holder->priority, bill->waiter->priority)))
        return;
    struct rival *rival = find(bill->rivals, holder);
    ns = (int64_t)(bill->scale * (double)ns);
    rival->ns += ns;
    rival->long_ns += bill->is_long ? ns : 0;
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
    int64_t from_ns = max64(wait->start_ns, recent->tenures[first].start_ns);
    double scale = ratio(wait->end_ns - wait->start_ns, wait->end_ns - from_ns);
    struct bill bill = {recent, rival_of(open->thread), wait->thread, rivals, scale, is_long};
    struct tenure unbooked = {open->start_ns, open->end_ns, OPEN_HOLDER};
    tenures_share_out(&unbooked, 1, from_ns, wait->end_ns, charge, &bill);
    tenures_share_out(recent->tenures + first, recent->count - first, from_ns, wait->end_ns, charge,
                      &bill);
}
