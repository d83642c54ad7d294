core_sources += files(
  'capacity.c',
  'gains.c',
  'limits.c',
  'locks.c',
  'participants.c',
  'phrases.c',
  'queues.c',
  'stuck.c',
  'throttling.c',
  'waits.c',
  'waste.c',
  'wording.c',
)
