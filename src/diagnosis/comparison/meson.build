core_sources += files(
  'comparison.c',
  'finding_changes.c',
  'headline.c',
  'names.c',
  'role_change.c',
  'role_work.c',
  'speedup.c',
  'thread_work.c',
  'wait_changes.c',
  'work.c',
)
