/* Whose counters in /proc are worth reading: the threads that have run since their last reading,
 * those in the scope first, then the busiest. The counters of the rest cannot have moved. */
#pragma once

#include "capture/live.h"
#include "report/scope.h"

void watchlist_pick(const struct ledger *ledger, struct scope *scope, thread_id_list *threads);
