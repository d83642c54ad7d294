/* What live tracing needs from the kernel and the user, and how to get each thing. An error's cause
 * ends at its first semicolon, and its remedy follows. */
#pragma once

#include "base/error.h"
#include "capture/feed.h"

/* That /proc is there, and is that of our pid namespace. */
bool prerequisite_check_proc(size_t online_cpus, struct error *error);

/* These three are the `bpf` back end's. */
bool prerequisite_check_privilege(struct error *error);
bool prerequisite_check_btf(struct error *error);
bool prerequisite_check_bpf(struct error *error);

/* After a BPF map or program was refused: that errno does not point to this limit. */
bool prerequisite_check_locked_memory(struct error *error);

/* That the kernel tells us its symbols' addresses, and that we may read every program. */
bool prerequisite_check_kernel_names(struct error *error);
bool prerequisite_check_program_names(struct error *error);

enum perf_scope { PERF_OF_THREADS, PERF_OF_CPUS, PERF_OF_TRACEPOINTS };

/* That a perf event opens on all of `cpu`, or with -1 on our own thread. */
bool prerequisite_check_perf(const struct feed *feed, enum perf_scope scope, int cpu,
                             struct error *error);
/* Explains errno after perf_event_open() or its mmap(). Returns false. */
bool prerequisite_perf_denied(const char *action, enum perf_scope scope, struct error *error);

/* All that is of use, and safe to give to a file. docs/install.md has the same. */
#define USEFUL_CAPABILITIES "cap_bpf,cap_perfmon,cap_sys_nice,cap_syslog"

/* Advice on how to run with `capabilities`, named as setcap takes them. The caller frees it. */
char *prerequisite_grant(const char *capabilities);
