core_sources += files(
  'analysis.c',
  'cgroup_name.c',
  'identity.c',
  'known_functions.c',
  'lineage.c',
  'preemptors.c',
  'roles.c',
  'scope.c',
  'stack_sum.c',
)
subdir('graph')
subdir('idle')
subdir('periodic')
subdir('profile')
subdir('replay')
subdir('stalls')
subdir('waits')
