/* Has libbabeltrace2 read the kernel trace in a folder, with its streams merged in time order. It
 * runs in the child process, and leaves it to its end to free things. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "formats/courier.h"
#include "formats/ctf_folder.h"

/* Returns as a courier_reader does. */
bool ctf_graph_run(struct courier *courier, const struct ctf_folder *folder,
                   bt_graph_simple_sink_component_consume_func consume, void *user);
