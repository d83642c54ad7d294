/* A metrics totals's totals in Prometheus's text format, version 0.0.4. cpuwhy-metrics(1) lists the
 * names and labels, which are never changed. */
#pragma once

#include "metrics/totals.h"

/* About the process that writes. What is NO_VALUE is left out. */
struct exporter {
    const char *backend;
    int64_t updated_ns; /* since 1970 */
    int64_t interval_ns;
    int64_t cpu_ns, resident_bytes;
    int64_t failed_writes;
};

void render_prometheus(FILE *out, const struct metrics_totals *totals,
                       const struct exporter *exporter);
