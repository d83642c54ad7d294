core_sources += files(
  'canvas.c',
  'thread_detail.c',
  'top_cpus.c',
  'top_detail.c',
  'top_filter.c',
  'top_interval.c',
  'top_page.c',
  'top_prose.c',
  'top_report.c',
  'top_rows.c',
  'top_table.c',
)
if have['ncurses']
  core_sources += files('terminal.c', 'terminal_signals.c', 'top_keys.c', 'top_intervals.c')
endif
