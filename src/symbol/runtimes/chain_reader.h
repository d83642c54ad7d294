/* Reads an interpreter's chain of frames from here, which is right for a thread that sleeps. */
#pragma once

#include "symbol/runtimes/runtime.h"

/* These are as in frame_chain_walk.h. */
void chain_reader_copy(struct runtime *runtime, uint64_t thread_pointer, struct frame_chain *chain);
uint32_t chain_reader_position(struct runtime *runtime, uint64_t thread_pointer);
uint32_t chain_reader_stamp(struct runtime *runtime, uint64_t code);

/* Fills in how to get from a thread pointer to its thread's state, from one example: the C library
 * keeps `state` as a thread-specific value of the thread `self`. */
bool chain_reader_find_slot(struct runtime *runtime, uint64_t self, uint64_t state);
