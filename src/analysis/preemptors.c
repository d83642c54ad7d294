#include "analysis/preemptors.h"

#define MOST_PREEMPTORS 6

/* The holder of the span that is not booked yet. The others are indexes. */
#define OPEN_HOLDER PREEMPTORS_REMEMBERED

/* A wait that is being shared out. */
struct bill {
    const struct recent_slices *recent;
    struct slice_holder open_holder;
    const struct thread *waiter;
    preemptor_list *preemptors;
    double scale;
    bool is_long;
};

static void set_holder(struct slice_holder *holder, const struct thread *thread)
{
    holder->program = thread ? thread_program(thread) : NULL;
    if (thread) {
        holder->who = thread_identity(thread);
        holder->priority = thread->priority;
    }
}

void preemptors_note(struct recent_slices *recent, const struct span *span)
{
    if (recent->count == COUNT_OF(recent->holdings)) {
        recent->count = PREEMPTORS_REMEMBERED;
        memcpy(recent->holdings, recent->holdings + PREEMPTORS_REMEMBERED,
               sizeof(recent->holdings) / 2);
    }
    size_t holder = recent->count % PREEMPTORS_REMEMBERED;
    set_holder(&recent->holders[holder], span->thread);
    recent->holdings[recent->count++] = (struct holding){span->start_ns, span->end_ns, holder};
}

/* When the list is full, a newcomer takes the place of the least. */
static struct preemptor *find(preemptor_list *preemptors, const struct slice_holder *holder)
{
    struct preemptor *least = preemptors->items;
    vec_each (preemptor, preemptors) {
        if (preemptor->program == holder->program && preemptor->priority == holder->priority)
            return preemptor;
        least = preemptor->ns < least->ns ? preemptor : least;
    }
    size_t index = preemptors->count < MOST_PREEMPTORS ? preemptors->count
                                                       : (size_t)(least - preemptors->items);
    struct preemptor *preemptor = vec_at(preemptors, index);
    *preemptor = (struct preemptor){holder->who, holder->program, holder->priority};
    return preemptor;
}

static void charge(void *user, uint64_t number, int64_t ns)
{
    const struct bill *bill = user;
    const struct slice_holder *holder =
        number == OPEN_HOLDER ? &bill->open_holder : &bill->recent->holders[number];
    if (!holder->program || (holder->program == thread_program(bill->waiter) &&
                             !priority_is_higher(holder->priority, bill->waiter->priority)))
        return;
    struct preemptor *preemptor = find(bill->preemptors, holder);
    ns = (int64_t)(bill->scale * (double)ns);
    preemptor->ns += ns;
    preemptor->long_ns += bill->is_long ? ns : 0;
    preemptor->several |= preemptor->who.tid != holder->who.tid;
    /* A running vote, which the thread with most of the time is sure to win. */
    preemptor->lead_ns += preemptor->who.tid == holder->who.tid ? ns : -ns;
    if (preemptor->lead_ns < 0 || preemptor->who.tid == holder->who.tid)
        preemptor->who = holder->who;
    preemptor->lead_ns = llabs(preemptor->lead_ns);
}

/* Of a wait that began before the slices we have, the part that they cover stands for all. */
void preemptors_charge(const struct recent_slices *recent, const struct span *open,
                       const struct span *wait, bool is_long, preemptor_list *preemptors)
{
    size_t first =
        recent->count > PREEMPTORS_REMEMBERED ? recent->count - PREEMPTORS_REMEMBERED : 0;
    int64_t from_ns = max64(wait->start_ns, recent->holdings[first].start_ns);
    double scale = ratio(wait->end_ns - wait->start_ns, wait->end_ns - from_ns);
    struct bill bill = {recent, .waiter = wait->thread, preemptors, scale, is_long};
    set_holder(&bill.open_holder, open->thread);
    struct holding unbooked = {open->start_ns, open->end_ns, OPEN_HOLDER};
    holdings_share_out(&unbooked, 1, from_ns, wait->end_ns, charge, &bill);
    holdings_share_out(recent->holdings + first, recent->count - first, from_ns, wait->end_ns,
                       charge, &bill);
}
