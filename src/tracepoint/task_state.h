/* The state that a task leaves its CPU in. Kernels have encoded it in four ways:
 *
 *   up to 4.13             the raw state word, and a mark of preemption that moved with each new
 * bit 4.14 to 4.14.63        an index, printed as if it were bits: 5, which is dead, prints as S|T
 *   then up to 4.14.101,   1 << index, so that each state prints as the next one's letter
 *     and 4.15 to 4.19.8
 *   since                  a bit for each letter
 *
 * Only the third cannot be told from the word itself. It is called shifted here. */
#pragma once

#include "tracepoint/tracepoint.h"

/* False if `point->state` is no kernel's word. */
bool task_state_read(const struct tracepoint *point, bool shifted, enum task_state *state);

/* Vendors backport both the bug and its fix, so a release is only a first guess. The idle task,
 * which is always runnable, decides. Where it never runs, the guess can come from the wake-ups: a
 * shifted S is runnable, and needs none. A zeroed one says not shifted. */
struct state_vote {
    int lead; /* of the switches from the idle task that say shifted */
    bool guess, is_refuted;
    int64_t woken, unwoken; /* returns from S */
};

#define STATE_VOTE_DECISIVE 8

/* `release` may be NULL. */
void state_vote_guess(struct state_vote *vote, const char *release);
void state_vote_add(struct state_vote *vote, const struct tracepoint *point);
/* A thread that left in S runs again, in a trace that has wake-ups. */
void state_vote_add_return(struct state_vote *vote, bool was_woken);

static inline bool state_vote_is_open(const struct state_vote *vote)
{
    return vote->lead > -STATE_VOTE_DECISIVE && vote->lead < STATE_VOTE_DECISIVE;
}

static inline bool state_vote_is_shifted(const struct state_vote *vote)
{
    return vote->lead ? vote->lead > 0 : vote->guess && !vote->is_refuted;
}

#define RELEASE(major, minor, patch) (((major)*INT64_C(1000) + (minor)) * 100000 + (patch))

/* "4.14.64-generic" as RELEASE(4, 14, 64); 0 for NULL, or for what is no release. */
int64_t task_state_release(const char *release);
