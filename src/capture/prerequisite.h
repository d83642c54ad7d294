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

/* That a perf event opens on all of `cpu`, or with -1 on our own thread. */
bool prerequisite_check_perf(const struct feed *feed, int cpu, struct error *error);
/* Explains errno after perf_event_open() or its mmap(). Returns false. */
bool prerequisite_perf_denied(const char *action, bool is_cpu_wide, struct error *error);

/* Advice on how to run with `capabilities`, named as setcap takes them. The caller frees it. */
char *prerequisite_grant(const char *capabilities);
