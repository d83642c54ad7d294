/* What a profile's marks, and the ledger, say about its samples and its targets' time on a CPU. */
#pragma once

#include "analysis/profile/expected_samples.h"
#include "analysis/profile/switches.h"

struct event_evidence {
    int64_t received, idle; /* samples; those of the idle task are among the received */
    int64_t unvouched;      /* and those of a thread that the ledger did not have on a CPU */
    int64_t all;            /* with those of other threads, and of levels that are left out */
    int64_t dropped, lost_in_all, throttles;
    double weight, runaway_weight; /* sums of periods: all, and those that no clock rate explains */

    /* From its counter, in samples. perf reads it with each sample. cpuwhy reads it now and then,
     * so its periods are set against all the samples between the first reading and the last. */
    double counted;
    struct count {
        double periods;
        int64_t samples;
    } first_count, last_count;
    int64_t readings;
    double enabled_ns, running_ns;
};

struct evidence {
    const struct analysis_context *context;
    bool is_ours;
    struct event_evidence events[SAMPLED_MOST];
    int64_t start_ns, end_ns; /* of the first and the last record */
    int64_t records, samples; /* whatever the scope */
    int64_t lost, lost_in_all;
    int64_t threads;
    bool had_samples;        /* before this interval */
    VEC(int64_t) sampled_ns; /* the last sample of each CPU, after that of an unknown one */

    struct lanes lanes;
    struct switches switches;
    struct expected_samples expected;
};

#define MOST_SAMPLES 1e15

static inline int64_t samples_rounded(double samples)
{
    return (int64_t)(samples > MOST_SAMPLES ? MOST_SAMPLES : samples > 0 ? samples + 0.5 : 0);
}

static inline int64_t time_rounded(double ns)
{
    return ns < (double)EVENT_MAX_TIME_NS ? (int64_t)(ns + 0.5) : EVENT_MAX_TIME_NS;
}

static inline int64_t samples_in(double ns, double hz)
{
    return samples_rounded(ns / (double)SECOND * hz);
}

/* Whether a sample belongs to a profile of the context's scope. */
bool evidence_admits(const struct analysis_context *context, const struct mark *sample);

/* `context` must outlive it, and it must not move. */
void evidence_init(struct evidence *evidence, const struct analysis_context *context);
void evidence_take(struct evidence *evidence, const struct mark *mark);
void evidence_end_thread(struct evidence *evidence, const struct thread *thread);
void evidence_finish(struct evidence *evidence, const struct period *period);
void evidence_free(struct evidence *evidence);
