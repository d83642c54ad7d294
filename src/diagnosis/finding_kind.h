/* What is known of a finding before there is one. */
#pragma once

#include <stdbool.h>

struct finding_kind {
    const char *id;
    unsigned capabilities; /* it needs one of these, if any */
    bool needs_profile;
    bool needs_stalls; /* which an endless trace looks for only on request */
};
