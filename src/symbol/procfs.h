/* What /proc tells about the address space of a process, for as long as it lives. */
#pragma once

#include "symbol/process.h"

/* A thread through which the process's maps and root can be seen, or 0 if it is gone. That is not
 * the first one if it has exited. */
int32_t procfs_living_thread(int32_t pid);
/* The last number in this line of the status file, such as "PPid:"; 0 if there is none. */
int32_t procfs_status(int32_t tid, const char *key);
/* "start-end r-xp offset major:minor inode   path". False unless it is executable. */
bool procfs_parse_mapping(char *line, struct mapping *mapping);
/* Adds the executable mappings that thread `tid` sees. */
void procfs_read_maps(int32_t tid, struct address_space *process, struct strpool *strings);
/* Whether the file of `data` has that byte mapped at its start, and something else is at `copy`. */
bool procfs_has_copy(int32_t tid, const struct mapping *data, uint64_t copy);
