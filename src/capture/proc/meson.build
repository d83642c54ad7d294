core_sources += files(
  'departed.c',
  'hypervisor.c',
  'proc.c',
  'roll_call.c',
  'sampler.c',
  'time_namespace.c',
)
