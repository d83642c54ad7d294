/* Which of a thread's time an exported profile is about. */
#pragma once

#include "ledger/ledger.h"

enum time_kind { TIME_CPU, TIME_OFF_CPU, TIME_WALL, TIME_KINDS };

static inline const char *time_kind_name(enum time_kind kind)
{
    return kind == TIME_CPU ? "cpu" : kind == TIME_OFF_CPU ? "off-cpu" : "wall";
}

/* Unknown time is neither on a CPU nor off one. */
static inline bool time_kind_has(enum time_kind kind, enum term term)
{
    return kind == TIME_WALL ||
           (term != TERM_UNKNOWN && (term == TERM_RUNNING) == (kind == TIME_CPU));
}
