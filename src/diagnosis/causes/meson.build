core_sources += files(
  'blocked.c',
  'bottleneck.c',
  'capacity.c',
  'causes.c',
  'goroutines.c',
  'queued.c',
  'running.c',
  'serial.c',
  'stuck.c',
)
