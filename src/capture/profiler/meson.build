core_sources += files(
  'event_names.c',
  'profiler.c',
  'rate_control.c',
  'sample_decode.c',
  'sampling_plan.c',
)
