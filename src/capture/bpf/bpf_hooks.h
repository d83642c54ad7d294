/* The BPF programs in the kernel: loading, attaching, and the gates in front of their rings.
 * Everything is held by file descriptors, so nothing outlives the process. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "capture/bpf/bpf_record.h"
#include "capture/profiler/chain_output.h"

struct bpf_hooks;

/* It fills in the settings that follow the choices. Every gate starts closed. There is room for
 * `shortcuts` CPUs to have one. */
struct bpf_hooks *bpf_hooks_create(struct settings settings, size_t shortcuts, struct error *error);
bool bpf_hooks_attach(struct bpf_hooks *hooks, struct error *error);
void bpf_hooks_detach(struct bpf_hooks *hooks);
void bpf_hooks_destroy(struct bpf_hooks *hooks);

int bpf_hooks_possible_cpus(const struct bpf_hooks *hooks);

struct gate *bpf_hooks_gate(const struct bpf_hooks *hooks, int cpu);
const struct shortcut_block *bpf_hooks_shortcuts(const struct bpf_hooks *hooks);

/* With `may_doze`: each CPU wakes its ring's reader once, after this many more records. */
void bpf_hooks_allow(struct bpf_hooks *hooks, uint64_t records);
bool bpf_hooks_set_ring(struct bpf_hooks *hooks, int cpu, int ring_fd, struct error *error);
/* False if the CPU is offline. */
bool bpf_hooks_open_gate(struct bpf_hooks *hooks, int cpu);

/* Tells the time to the choice of stacks, which counts each site's waits over a short while. Any
 * thread may call it. */
void bpf_hooks_tick(struct bpf_hooks *hooks, int64_t now_ns);

/* As a back end's `follow_chain`. */
bool bpf_hooks_follow_chain(struct bpf_hooks *hooks, const struct chain_key *key,
                            const struct chain_layout *layout, struct chain_hook *hook);

/* A descriptor that reads as a struct sleeper_record for each thread, or -1. */
int bpf_hooks_list_sleepers(const struct bpf_hooks *hooks);

/* Events that the kernel skipped because their program was already running on that CPU. */
int64_t bpf_hooks_skipped(const struct bpf_hooks *hooks);
