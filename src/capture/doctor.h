/* What `doctor` reports: a real attempt to start each back end, and the traits of
 * this kernel that limit what cpuwhy or top can know. */
#pragma once

#include <stdbool.h>

#include "base/strpool.h"
#include "base/vec.h"

struct check {
    const char *name, *status, *detail, *remedy;
};

struct doctor {
    VEC(struct check) checks;
    struct strpool strings;
    bool can_trace;      /* the whole machine */
    const char *backend; /* the best that works, or NULL */
};

/* `doctor` starts zeroed. */
void doctor_run(struct doctor *doctor);
void doctor_free(struct doctor *doctor);
