/* Reads a file source in a thread of its own, so that decoding and booking overlap. The events are
 * the same, and the info is as it was when a batch's last event was read. */
#pragma once

#include "event/source.h"

/* Takes over `inner`, whose reads must never wait for a writer. With `joins`, small batches are
 * delivered together. */
struct source *read_ahead_create(struct source *inner, bool joins);
