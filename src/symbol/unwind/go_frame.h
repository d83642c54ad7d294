/* Leaves a frame of Go code, by the sizes of frames in the image's pclntab. */
#pragma once

#include "symbol/unwind/walk.h"

/* `address` is the image's own, and in `function`. It sets `walk->interrupted` for the caller. */
enum step go_frame_step(struct walk *walk, const struct go_function *function, uint64_t address);
