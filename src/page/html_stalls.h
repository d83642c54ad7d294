/* The stalls in a page's description, with their parts in words. */
#pragma once

#include "analysis/stalls/stall.h"
#include "page/html_stacks.h"

/* Writes a comma and the member `stalls`. Its times count from `start_ns`, and its stacks are
 * added to `stacks`. */
void html_put_stalls(FILE *out, const struct stall_list *list, int64_t start_ns,
                     struct html_stacks *stacks);
