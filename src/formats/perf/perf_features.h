/* What perf tells beside its events' attributes: in file mode mostly in the sections after the
 * data, and in pipe mode in records. */
#pragma once

#include "formats/perf/perf_header.h"

enum {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_DIR_FORMAT = 24,
};

void perf_features_add_build_id(struct perf_header *header, uint16_t misc, struct cursor body);
void perf_features_add(struct perf_header *header, uint64_t feature, struct cursor data);
void perf_features_add_id_index(struct perf_header *header, struct cursor body);
struct perf_home *perf_features_home(struct perf_header *header, uint64_t id);
/* Only the first counts. `offset` is its place in the file. */
void perf_features_add_tracing(struct perf_header *header, uint64_t offset, struct cursor data);

/* The header takes it over. */
void perf_features_set_tracing(struct perf_header *header, struct tracing_data *tracing);

/* Whether a format has another name than perf's list of events gives it. */
bool perf_features_has_misnamed_format(const struct perf_header *header);
/* Whether it is as `perf sched record` makes it, of every task on every CPU. */
bool perf_features_traces_all(const struct perf_header *header);
