/* Tells a wait in an event loop's handler, which holds up all of the loop's other work, from the
 * loop's own wait for events. A loop is a function that calls epoll; its handlers are what else it
 * calls. */
#pragma once

#include "diagnosis/finding.h"

/* Whether the site's main stack passes through a loop that its main waiter runs. */
bool event_loop_is_held_by(const struct survey *survey, const struct site_row *site);

#define EVENT_LOOP_ADVICE "Use the asynchronous form of the call, or hand it to a pool of threads."
