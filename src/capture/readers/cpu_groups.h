/* Which reader serves which CPUs: neighbours, and where it can be, of one memory node. */
#pragma once

#include "capture/proc/proc.h"

typedef VEC(id_list) cpu_group_list;

/* Shares out `online` among `wanted` groups, or with 0 among as many as the machine calls for. None
 * is empty. */
cpu_group_list cpu_groups_make(const proc_cpu_list *online, size_t wanted);

/* Moves the calling thread to those of `cpus` that it may use, if there are any. */
void cpu_groups_enter(const id_list *cpus);
