/* The info chunk: what a source knows about itself, as `key=value` strings. */
#pragma once

#include "base/bytes.h"
#include "event/source.h"

void recording_info_put(bytes *out, const struct source_info *info);
/* Sets what the payload has, and skips keys that it does not know. */
void recording_info_read(const bytes *payload, struct source *source);
