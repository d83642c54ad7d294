/* Tells waits for work from waits in the middle of work, by their place in the program. */
#pragma once

#include "analysis/graph/graph.h"

/* Fills in the graph's sites. Its threads must have their roles. */
void homes_find(struct graph *graph, const struct link *chains);
/* A site's reason, but lock or memory where its stack shows that. */
enum reason homes_reason(const struct place *place, const struct stack *stack);

/* The steps of that which need no graph. The first takes a site's place and example, and fills in
 * what the site says of itself. */
void homes_judge_alone(struct wait_site *site);
/* Whether it is a wait for input, and nearer to the main loop than `home`, which may be NULL. */
bool homes_is_nearer(const struct wait_site *site, const struct wait_site *home);
/* Puts it in the middle of work if it is deeper than a thread's home. */
void homes_judge_beside(struct wait_site *site, const struct wait_site *home);
