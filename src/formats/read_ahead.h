/* Reads a file source in a thread of its own, so that decoding and booking overlap. The events are
 * the same, in larger batches, and the info is as it was when a batch's last event was read. */
#pragma once

#include "event/source.h"

/* Takes over `inner`, whose reads must never wait for a writer. */
struct source *read_ahead_create(struct source *inner);
