/* Follows the address spaces in a perf.data file, from its MMAP, FORK, COMM and EXIT records, and
 * names the stacks of its samples. Both must come in time order. */
#pragma once

#include "formats/perf/perf_sample.h"
#include "formats/perf/perf_stream.h"

struct perf_tasks {
    struct perf_header *header;
    struct symbols *symbols;
    struct symbol_options options;
    int64_t written_ns;   /* since 1970: every mapping is older than the file */
    struct map processes; /* by pid: a map of its living tids */
    address_list addresses;
};

void perf_tasks_init(struct perf_tasks *tasks, struct perf_stream *stream,
                     const struct symbol_options *options);
void perf_tasks_free(struct perf_tasks *tasks);

bool perf_tasks_follows(uint32_t record_type);
void perf_tasks_apply(struct perf_tasks *tasks, const struct perf_record *record);

/* The stack's text, from the body of a tracepoint's sample; NULL if it has none. */
const struct stack *perf_tasks_stack(struct perf_tasks *tasks, struct cursor body);
/* The same, from one that is parsed. */
const struct stack *perf_tasks_chain_stack(struct perf_tasks *tasks,
                                           const struct perf_sample *sample);
/* The same for a profile's sample, which has its own address at least. */
const struct stack *perf_tasks_sample_stack(struct perf_tasks *tasks,
                                            const struct perf_record *record,
                                            const struct perf_sample *sample);
