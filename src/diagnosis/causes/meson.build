core_sources += files(
  'blocked.c',
  'bottleneck.c',
  'capacity.c',
  'causes.c',
  'full_goroutine.c',
  'goroutine_work.c',
    'goroutines.c',
  'queued.c',
  'running.c',
  'serial.c',
  'stuck.c',
)
