/* Who holds the lock on a file, or the other end of a pipe or a unix socket. */
#pragma once

#include "capture/inspect/inspection.h"
#include "capture/inspect/open_files.h"

/* A request for a lock, and the process that has the lock in its way. Either id is -1 if the lock
 * belongs to an open file. */
struct blocked_lock {
    int32_t waiter, holder;
    uint64_t inode;
};

/* What has been read in this round. Zero it, then set the first member. */
struct file_owners {
    struct inspection *inspection;
    VEC(struct blocked_lock) locks;
    open_file_list files; /* of the first `listed` threads' processes */
    size_t listed;
    bool has_locks;
};

/* Each gives a process, whose first thread stands for it; or 0. `known` is the last answer. */
int32_t file_owners_of_lock(struct file_owners *owners, const struct open_file *file,
                            int32_t known);
int32_t file_owners_of_other_end(struct file_owners *owners, const struct open_file *file);
void file_owners_free(struct file_owners *owners);
