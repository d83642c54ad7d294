/* Steps over the frames of HotSpot's generated code, which has no rules for unwinding and keeps no
 * frame pointer. */
#pragma once

#include "symbol/runtimes/hotspot/jvm.h"

/* As `step` of a run time's class, for a frame in the code cache. */
enum step jvm_step(struct jvm *jvm, struct walk *walk, const struct stack **frames);
