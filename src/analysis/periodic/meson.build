core_sources += files(
  'bursts.c',
  'load_history.c',
  'load_log.c',
  'misreport.c',
  'recurrence.c',
  'rhythm.c',
  'starters.c',
)
