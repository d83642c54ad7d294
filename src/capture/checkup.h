/* What `doctor` reports: a real attempt to start each back end, and the traits of
 * this kernel that limit what cpuwhy or top can know. */
#pragma once

#include <stdbool.h>

#include "base/strpool.h"
#include "base/vec.h"

struct check {
    const char *name, *status, *detail, *remedy;
};

struct checkup {
    VEC(struct check) checks;
    struct strpool strings;
    bool can_trace;      /* the whole machine */
    const char *backend; /* the best that works, or NULL */
};

/* `checkup` starts zeroed. */
void checkup_run(struct checkup *checkup);
void checkup_free(struct checkup *checkup);
