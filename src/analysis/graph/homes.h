/* Tells waits for work from waits in the middle of work, by their place in the program. */
#pragma once

#include "analysis/graph/graph.h"

/* Fills in the graph's sites. Its threads must have their roles. */
void homes_find(struct graph *graph, const struct link *chains);
/* A site's reason, but lock or memory where its stack shows that. */
enum reason homes_reason(const struct place *place, const struct stack *stack);
