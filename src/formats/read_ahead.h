/* Reads a file source in a thread of its own, so that decoding and booking overlap. The events are
 * the same, and the info is as it was when a batch's last event was read. */
#pragma once

#include "event/source.h"

/* Takes over `inner`, whose reads must never wait for a writer. Its batches are joined until
 * they have `least_events`. */
struct source *read_ahead_create(struct source *inner, size_t least_events);
