/* A file that takes the place of another only once it is whole. "-", a pipe or a device is written
 * directly. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct draft {
    FILE *file;
    const char *path;
    char *target, *temporary; /* NULL if it is written directly */
};

bool draft_open(struct draft *draft, const char *path, struct error *error);
/* Puts it in place if `is_whole` and every write succeeded, and otherwise removes it. It sets the
 * error only for a failure of its own. */
bool draft_close(struct draft *draft, bool is_whole, struct error *error);
