core_sources += files(
  'foreign.c',
  'input.c',
  'open.c',
  'read_ahead.c',
  'state_poll.c',
  'task_cache.c',
  'time_check.c',
  'translator.c',
  'unpacker.c',
)
subdir('ctf')
subdir('ftrace')
subdir('perf')
subdir('recording')
subdir('sandbox')
subdir('streams')
subdir('trace_dat')
