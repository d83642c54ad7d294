core_sources += files(
  'cpu_log.c',
  'entry_list.c',
  'habit.c',
  'parts.c',
  'stall.c',
  'stalls.c',
  'turn_sites.c',
)
