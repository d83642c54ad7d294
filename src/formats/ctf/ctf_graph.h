/* Has libbabeltrace2 open the kernel trace in a folder, with an iterator for each stream. Its own
 * muxer would give up at the first time that is out of order. It runs in the child process, and
 * leaves it to its end to free things. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "formats/ctf/ctf_folder.h"
#include "formats/ctf/ctf_stage.h"
#include "formats/sandbox/child_channel.h"

/* The first three are the caller's to set. */
struct ctf_graph {
    struct child_channel *channel;
    struct ctf_stage stage;
    /* The iterators can be read only inside this, which returns as a child_channel_reader does. */
    bool (*read)(struct ctf_graph *graph);

    const bt_component_source *source;
    VEC(bt_message_iterator *) iterators;
};

/* Returns as a child_channel_reader does. */
bool ctf_graph_run(struct ctf_graph *graph, const struct ctf_folder *folder);
