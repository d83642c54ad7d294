/* A wall report as a gzipped profile, as pprof's proto/profile.proto has it. Every sample has a
 * value for each kind of time. */
#pragma once

#include "render/time_kind.h"
#include "report/report.h"

/* pprof opens on the `first` kind. The caller checks `out` for errors. */
bool pprof_write(FILE *out, const struct report *wall, const struct period *period,
                 enum time_kind first, struct error *error);
