/* Which pages of a trace.dat are whose. trace-cmd completes its table of them last, so that a cut
 * or a killed recorder loses it. The pages then have to tell. */
#pragma once

#include "formats/trace_dat/trace_dat_file.h"

/* Makes the buffer's table fit the file, and warns if it did not. A CPU whose pages are all missing
 * is then one that is cut, with a size of 0. */
void dat_cpus_settle(const struct dat_file *file, struct dat_buffer *buffer);
