/* A format of trace file that is known by its first bytes. format_NAME.c defines `format_NAME`, and
 * is in the list `formats` of src/meson.build. */
#pragma once

#include "base/util.h"
#include "event/source.h"
#include "formats/input.h"
#include "lists.h"
#include "symbol/symbols.h"

/* At least this much is at hand, unless the file is shorter. */
#define FORMAT_SNIFF_BYTES 512

struct format {
    const char *what; /* as in "a recording", for messages */
    bool (*recognises)(const struct input *input);
    /* The source takes over `input`; after a failure it is still the caller's. `symbols` is NULL if
     * no stacks are needed. */
    struct source *(*open)(struct input *input, const struct symbol_options *symbols,
                           enum wanted_events wanted, struct error *error);
    bool reads_ahead;       /* it is worth a thread of its own, if it is a regular file */
    bool has_small_batches; /* that thread then hands several over at once */
};

#define DECLARE_FORMAT(name) extern const struct format format_##name;
EACH_FORMAT(DECLARE_FORMAT)

static inline bool format_starts_with(const struct input *input, const char *magic)
{
    return input_left(input) >= strlen(magic) && !memcmp(input_data(input), magic, strlen(magic));
}
