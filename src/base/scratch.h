/* Room on disk for what is too large for memory. tmpfile() would ignore TMPDIR. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* A file with no name, open for update, in TMPDIR or else /tmp; or NULL. */
FILE *scratch_open(struct error *error);
