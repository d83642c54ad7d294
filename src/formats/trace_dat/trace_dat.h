/* Reads trace-cmd's trace.dat, versions 6 and 7. */
#pragma once

#include "event/source.h"

/* Takes over `fd`, which must be able to seek. `name` must outlive the source. */
struct source *trace_dat_create(int fd, const char *name, enum wanted_events wanted);
