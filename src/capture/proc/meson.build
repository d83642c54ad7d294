core_sources += files(
  'ended_tasks.c',
  'hypervisor.c',
  'proc.c',
  'proc_poller.c',
  'task_reading.c',
  'task_snapshot.c',
  'time_namespace.c',
)
