/* Reads LTTng's kernel traces and perf's CTF export, through libbabeltrace2. */
#pragma once

#include "event/source.h"

/* `path` is the trace's folder or one above it, and must outlive the source. */
struct source *ctf_create(const char *path, enum wanted_events wanted, struct error *error);
