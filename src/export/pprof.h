/* Gzipped profiles, as pprof's proto/profile.proto has them. The caller checks `out` for errors. */
#pragma once

#include "render/time_kind.h"
#include "report/report.h"

/* Of a wall report. Every sample has a value for each kind of time; pprof opens on the `first`. */
bool pprof_write_times(FILE *out, const struct report *wall, const struct period *period,
                       enum time_kind first, struct error *error);
/* Of a profile report with callers. The one value is a count of samples. */
bool pprof_write_samples(FILE *out, const struct report *profile, const struct period *period,
                         struct error *error);
