/* Finds the caller of 32-bit ARM code from the code itself. */
#pragma once

#include "symbol/unwind/arm_flow.h"

/* False if the code does not tell. */
bool arm_find_caller(const struct arm_code *code, struct arm_place place, struct arm_frame *caller);
