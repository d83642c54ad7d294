/* Has libbabeltrace2 read the kernel trace in a folder, with its streams merged in time order. It
 * runs in the child process, and leaves it to its end to free things. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "formats/ctf/ctf_folder.h"
#include "formats/sandbox/courier.h"

/* Of the latest message. The stream that it came from is the next to be read from. */
struct ctf_place {
    const char *file;       /* the stream's first, or NULL */
    const int64_t *packets; /* how many of its packets have begun */
};

/* Returns as a courier_reader does. */
bool ctf_graph_run(struct courier *courier, const struct ctf_folder *folder,
                   const struct ctf_place *place,
                   bt_graph_simple_sink_component_consume_func consume, void *user);
