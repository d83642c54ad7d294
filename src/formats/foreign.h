/* Files that cpuwhy does not read but can name: archives, other compressions, other tools' formats.
 */
#pragma once

#include "formats/input.h"

struct foreign_format {
    const char *what;
    const char *remedy; /* FILE stands for its name */
    bool may_be_trace;  /* or hold one, so that no report may replace it */
};

/* By the bytes at hand; NULL if it is none of them. */
const struct foreign_format *foreign_find(const struct input *input);
/* Returns false. */
bool foreign_refuse(const struct foreign_format *format, const struct input *input,
                    struct error *error);
