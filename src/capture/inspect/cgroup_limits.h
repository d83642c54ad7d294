/* Which cgroup's limit a thread runs into, its own or an ancestor's, from the cgroup file systems.
 */
#pragma once

#include "capture/inspect/inspection.h"

struct cgroup_mount {
    char *folder; /* NULL if there is none */
    char *root;   /* the cgroup that is seen there */
    bool is_unified;
};

struct cgroup_limits {
    struct cgroup_mount mounts[LIMIT_KINDS];
    struct map groups;  /* a kind and a path to what has been read of it */
    struct map members; /* a process and its program to its memory cgroup, in version 1 */
    int64_t read_ns;    /* the last round */
};

void cgroup_limits_init(struct cgroup_limits *limits);
void cgroup_limits_inspect(struct cgroup_limits *limits, struct inspection *inspection);
void cgroup_limits_free(struct cgroup_limits *limits);
