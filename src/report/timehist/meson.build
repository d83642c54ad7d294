core_sources += files('backtrace.c', 'predecessors.c', 'timehist.c', 'timehist_summary.c')
