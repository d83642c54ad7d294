/* Reads our own recordings. Damage costs the time up to the next checkpoint, which becomes a gap;
 * a file without its end mark yields what it holds. Either way the source is marked truncated. */
#pragma once

#include "event/source.h"
#include "formats/input.h"

/* Takes over `input`. */
struct source *recording_reader_create(const struct input *input);
