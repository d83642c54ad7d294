#include "report/rivals.h"

#define MOST_RIVALS 6

void rivals_note(struct recent_slices *recent, const struct span *span)
{
    const struct thread *thread = span->thread;
    struct recent_slice *slice = &recent->slices[recent->count++ % RIVALS_REMEMBERED];
    *slice = (struct recent_slice){span->start_ns, span->end_ns};
    if (thread)
        slice->rival =
            (struct rival){report_identify(thread), report_program(thread), thread->priority};
}

/* When the list is full, a newcomer takes the place of the least. */
static struct rival *find(rival_list *rivals, const char *program)
{
    struct rival *least = rivals->items;
    vec_each (rival, rivals) {
        if (rival->program == program)
            return rival;
        least = rival->ns < least->ns ? rival : least;
    }
    size_t index = rivals->count < MOST_RIVALS ? rivals->count : (size_t)(least - rivals->items);
    struct rival *rival = vec_at(rivals, index);
    *rival = (struct rival){0};
    return rival;
}

/* Of a wait that began before the slices we have, the part that they cover stands for all. */
void rivals_charge(const struct recent_slices *recent, const struct span *wait, bool is_long,
                   rival_list *rivals)
{
    size_t first = recent->count > RIVALS_REMEMBERED ? recent->count - RIVALS_REMEMBERED : 0;
    int64_t from_ns = max64(wait->start_ns, recent->slices[first % RIVALS_REMEMBERED].start_ns);
    double scale = ratio(wait->end_ns - wait->start_ns, wait->end_ns - from_ns);
    for (size_t i = recent->count; i-- > first;) {
        const struct recent_slice *slice = &recent->slices[i % RIVALS_REMEMBERED];
        const struct rival *holder = &slice->rival;
        if (slice->end_ns <= from_ns)
            return;
        if (!holder->program || (holder->program == report_program(wait->thread) &&
                                 !priority_is_higher(holder->priority, wait->thread->priority)))
            continue;
        int64_t ns = (int64_t)(scale * (double)(slice->end_ns - max64(from_ns, slice->start_ns)));
        struct rival *rival = find(rivals, holder->program);
        *rival = (struct rival){holder->who, holder->program, holder->priority, rival->ns + ns,
                                rival->long_ns + (is_long ? ns : 0)};
    }
}
