core_sources += files(
  'activity.c',
  'analysis.c',
  'cgroup_name.c',
  'identity.c',
  'rivals.c',
  'roles.c',
  'scope.c',
  'stack_sum.c',
)
subdir('idle')
subdir('periodic')
subdir('profile')
subdir('waits')
