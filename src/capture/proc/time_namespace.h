/* BPF and perf stamp their records with the host's CLOCK_MONOTONIC, whoever reads them. */
#pragma once

#include <stdint.h>

/* How far our own is ahead of that. */
int64_t time_namespace_offset_ns(void);
