/* The options of timehist, as they were typed, and what they amount to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct timehist_options {
    bool summary_only, with_summary, idle;
    bool wakeups, migrations;
    bool next, state, cpu_visual, show_priority, premigration;
    bool call_graph, no_call_graph;
    bool force; /* perf's way past its check of a file's owner; we make none */
    int64_t most_frames;
    const char *priorities;
};

static inline bool timehist_has_summary(const struct timehist_options *options)
{
    return options->summary_only || options->with_summary;
}

static inline bool timehist_shows_stacks(const struct timehist_options *options)
{
    return !options->no_call_graph && (!options->summary_only || options->idle);
}
