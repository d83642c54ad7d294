/* Which of the processes that run have a listening TCP or unix socket, and how many connections
 * wait there. A zeroed one is ready. */
#pragma once

#include "capture/inspect/inspection.h"

struct listeners {
    struct map processes; /* by pid: the sockets that it had open */
    struct map queues;    /* a listening socket's inode to its queue's length in the last round */
    int64_t read_ns;      /* that round */
};

void listeners_inspect(struct listeners *listeners, struct inspection *inspection);
void listeners_free(struct listeners *listeners);
