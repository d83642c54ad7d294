#include "formats/state_poll.h"

#define MOST_UNSURE_SWITCHES 8192

static void reread_states(const struct state_poll *poll, event_list *events)
{
    vec_each (unsure, &poll->unsure) {
        struct event *event = &events->items[unsure->index];
        if (unsure->index < events->count && event->kind == EVENT_SWITCH &&
            event->time_ns == unsure->time_ns)
            event->flags = (uint8_t)unsure->states[state_vote_is_shifted(&poll->vote)];
    }
}

static void vote_on_return(struct state_vote *vote, const struct tracepoint *point,
                           const struct source_info *info, struct task_cache *tasks)
{
    if (point->task.tid > 0) {
        const struct told *next = task_cache_get(tasks, point->task.tid);
        if (next->left_in_s && info->sees & SEES_WAKEUPS)
            state_vote_add_return(vote, next->is_woken);
    }
    if (point->prev.tid > 0) {
        struct told *prev = task_cache_get(tasks, point->prev.tid);
        prev->left_in_s = text_is(point->state, "S") || text_is(point->state, "1");
        prev->is_woken = false;
    }
}

__attribute__((noinline)) void state_poll_add(struct state_poll *poll,
                                              const struct tracepoint *point,
                                              const struct source_info *info,
                                              struct task_cache *tasks, event_list *events)
{
    if (!poll->switches)
        state_vote_guess(&poll->vote, info->kernel);
    bool was_shifted = state_vote_is_shifted(&poll->vote);
    state_vote_add(&poll->vote, point);
    if (!poll->vote.is_refuted) /* then no guess counts */
        vote_on_return(&poll->vote, point, info, tasks);
    if (state_vote_is_shifted(&poll->vote) != was_shifted)
        reread_states(poll, events);
    struct unsure_switch unsure = {events->count, point->time_ns};
    if (poll->switches++ < MOST_UNSURE_SWITCHES &&
        task_state_read(point, false, &unsure.states[false]) &&
        task_state_read(point, true, &unsure.states[true]))
        vec_push(&poll->unsure, unsure);
}
