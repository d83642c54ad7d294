core_sources += files(
  'canvas.c',
  'closeup.c',
  'top_closeup.c',
  'top_cpus.c',
  'top_filter.c',
  'top_page.c',
  'top_prose.c',
  'top_report.c',
  'top_rows.c',
  'top_sheet.c',
  'top_table.c',
)
if have['ncurses']
  core_sources += files('terminal.c', 'terminal_signals.c', 'top_keys.c', 'top_reel.c')
endif
