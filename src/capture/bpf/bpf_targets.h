/* The tracepoints and the function that the BPF programs name, looked up in the kernel's own BTF.
 * libbpf would search the modules' for one that is missing, and that takes CAP_SYS_ADMIN. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

#define BPF_KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* For the programs that are to be loaded. False if one has nothing to attach to. With `*casts`,
 * their calls of CAST_PLACEHOLDER become calls of bpf_rdonly_cast(), or `*casts` is cleared. */
bool bpf_targets_resolve(struct bpf_object *object, bool *casts, struct error *error);
