core_sources += files('backtrace.c', 'slice_start.c', 'timehist.c', 'timehist_summary.c')
