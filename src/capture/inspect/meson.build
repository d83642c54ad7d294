core_sources += files(
  'cgroup_limits.c',
  'file_owner.c',
  'frame_pointer.c',
  'futex_owner.c',
  'goroutine_waits.c',
  'inspector.c',
  'listeners.c',
  'open_files.c',
  'sleep_owners.c',
  'sleep_stacks.c',
  'system_call.c',
)
