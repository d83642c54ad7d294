/* A source whose file is read by a library in a child process. On a damaged file such a library may
 * crash, spin or ask for any amount of memory, which then costs only the rest of the trace. */
#pragma once

#include "event/source.h"
#include "formats/sandbox/child_channel.h"

struct isolation {
    const char *format;  /* for `source_info` */
    const char *library; /* and this for messages */
    const char *name;    /* of the trace; it must outlive the source */
    uint64_t size;
    enum wanted_events wanted;
    child_channel_reader *read;
    const void *subject;
};

struct source *isolated_create(const struct isolation *isolation, struct error *error);
