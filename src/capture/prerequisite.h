/* What live tracing needs from the kernel and the user, and how to get each thing. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct prerequisite {
    const char *name;
    bool met;
    const char *detail;
    char remedy[768]; /* empty when it is met */
};

#define PREREQUISITES 4

void prerequisite_list(struct prerequisite list[PREREQUISITES]);
/* Advice on how to run with `capabilities`, named as setcap takes them. The caller frees it. */
char *prerequisite_grant(const char *capabilities);
/* Fails with the first one that is not met. */
bool prerequisite_check_all(struct error *error);
