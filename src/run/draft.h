/* A file that takes the place of its destination only when it is whole. Until then it has another
 * name in the same folder, and goes away if a signal ends the process. Standard output, a pipe or a
 * device is written directly. One draft may be open at a time. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct draft {
    FILE *out;
    char *path;   /* NULL for a stream, and once it is in its place */
    char *target; /* the destination, or what it links to */
};

/* Where the draft of `target` goes. The caller frees it. */
char *draft_path(const char *target);

/* `destination` has passed `destination_check`. A new file is one that only its owner can read. */
bool draft_open(struct draft *draft, const char *destination, struct error *error);
/* Puts it in its place now, and leaves it open for more. */
bool draft_publish(struct draft *draft, struct error *error);
/* Call it whether or not the draft has opened. It keeps one that `is_whole`, and says if it has. */
bool draft_close(struct draft *draft, bool is_whole, struct error *error);
