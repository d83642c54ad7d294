/* Which sites are one wait, reached by several callers. It takes evidence that they wait for the
 * same thing, since one system call may serve many purposes. */
#pragma once

#include "analysis/waits/chain.h"
#include "analysis/waits/site_sum.h"

#define SAME_WAIT_KEYS 2

struct site_facts {
    const struct site_sum *sum;
    const struct link *link;   /* may be NULL */
    const struct stack *stack; /* its main one, or NULL */
    enum reason reason;
};

/* Two sites that share a key are the same wait. A key of 0 is none. */
void same_wait_keys(const struct site_facts *site, uint64_t keys[SAME_WAIT_KEYS]);
