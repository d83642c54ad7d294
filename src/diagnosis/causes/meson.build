core_sources += files(
  'blocked.c',
  'bottleneck.c',
  'capacity.c',
  'causes.c',
  'queued.c',
  'running.c',
  'serial.c',
  'stuck.c',
)
