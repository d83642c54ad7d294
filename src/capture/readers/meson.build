core_sources += files(
  'backlog.c',
  'cpu_groups.c',
  'readers.c',
)
