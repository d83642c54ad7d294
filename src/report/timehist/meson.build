core_sources += files('backtrace.c', 'prelude.c', 'timehist.c', 'timehist_summary.c')
